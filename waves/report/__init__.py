"""The morning report: one HTML page that needs no other file, with its copies to share, its PDF and its summary."""

from waves.report.editions import report_days, report_page, report_path
from waves.report.page import write_report
from waves.report.pdf import NoPrinter, report_pdf
from waves.report.summary import report_summary

__all__ = ["NoPrinter", "report_days", "report_page", "report_path", "report_pdf", "report_summary", "write_report"]
