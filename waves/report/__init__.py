"""The morning report: one HTML page that needs no other file."""

from waves.report.page import report_path, write_report

__all__ = ["report_path", "write_report"]
