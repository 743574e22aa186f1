"""Brings the lake's results up to date: decides which days to compute, drives an engine through them, and commits."""

from waves.replay.runner import replay_days

__all__ = ["replay_days"]
