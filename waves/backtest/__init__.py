"""Judges the detector of losses on a site's own history. docs/reference/backtest.md has the method."""

from waves.backtest.experiment import Backtest, backtest
from waves.backtest.page import write_page
from waves.backtest.scores import scores_of

__all__ = ["Backtest", "backtest", "scores_of", "write_page"]
