import time

from waves import clock
from waves.clock import Clock, Pace
from waves.timeline import HOUR, SECOND

HOURS = [n * HOUR for n in range(1, 25)]


class Wall:
    """Stands in for the passing of time, so that no test waits or is timed."""

    def __init__(self, monkeypatch):
        self.seconds = 0.0
        monkeypatch.setattr(time, "sleep", self.sleep)
        monkeypatch.setattr(time, "monotonic", lambda: self.seconds)
        monkeypatch.setattr(clock, "now", lambda: int(self.seconds * SECOND))

    def sleep(self, seconds):
        self.seconds += seconds

    def replay(self, pace, work=lambda hour: 0, after=0):
        released = []
        for watermark in Clock(HOURS, pace).release(after):
            released.append((watermark // HOUR, self.seconds))
            self.sleep(work(watermark // HOUR))
        return released


def test_full_speed_releases_every_slice_without_waiting(monkeypatch):
    assert Wall(monkeypatch).replay(Pace(), work=lambda _: 1) == [(n + 1, n) for n in range(24)]


def test_n_times_faster_does_not_drift_with_the_work(monkeypatch):
    released = Wall(monkeypatch).replay(Pace(speed=64), work=lambda _: 20)
    assert released == [(n, n * 3600 / 64) for n in range(1, 25)]


def test_a_replay_that_falls_behind_catches_up_in_one_step(monkeypatch):
    released = Wall(monkeypatch).replay(Pace(speed=64), work=lambda hour: 250 if hour == 3 else 0)
    assert [hour for hour, _ in released] == [1, 2, 3, *range(7, 25)]
    assert released[-1][1] == 24 * 3600 / 64


def test_finish_by_spreads_the_day_and_leaves_time_for_the_report(monkeypatch):
    released = Wall(monkeypatch).replay(Pace(finish_by=2 * HOUR))
    assert len(released) == 24
    assert 1.9 * 3600 < released[-1][1] < 1.95 * 3600


def test_finish_by_holds_when_each_step_is_slower_than_the_pace(monkeypatch):
    wall = Wall(monkeypatch)
    assert wall.replay(Pace(finish_by=HOUR), work=lambda _: 145)[-1][0] == 24
    assert wall.seconds <= 3600


def test_an_hour_already_past_means_full_speed(monkeypatch):
    assert Wall(monkeypatch).replay(Pace(speed=2, finish_by=-HOUR)) == [(n, 0) for n in range(1, 25)]


def test_a_resumed_replay_goes_on_from_its_watermark(monkeypatch):
    assert Wall(monkeypatch).replay(Pace(speed=1), after=22 * HOUR) == [(23, 3600), (24, 7200)]
