"""The record of each run and its steps, by which the console, the late notice and the doctor know how it went."""

from waves.runs.history import Outcome, RecordedRun, Step, StepName, morning_runs, recent_runs
from waves.runs.recorder import Attempt, Recorder

__all__ = ["Attempt", "Outcome", "RecordedRun", "Recorder", "Step", "StepName", "morning_runs", "recent_runs"]
