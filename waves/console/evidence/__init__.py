"""The chart that lets an operator check an alert by eye. However long the alert, it reads a bounded number of days."""

from waves.console.evidence.chart import evidence_chart

__all__ = ["evidence_chart"]
