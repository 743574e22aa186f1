"""The IWA water balance and its indicators, by sector and period. docs/reference/balance.md has the method."""

from waves.balance.figures import Figure
from waves.balance.indicators import LINES
from waves.balance.statement import Balance, water_balance

__all__ = ["LINES", "Balance", "Figure", "water_balance"]
