from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import islice
from threading import Event

import pytest

from waves.access.attempts import BY_ACCOUNT, BY_ADDRESS, BY_BOTH, WINDOW_SECONDS, Attempts, TooManyAttempts


def wrong():
    return False


def right():
    return True


@pytest.mark.parametrize(
    ("most", "guess"),
    [
        (BY_BOTH, lambda n: (["duty", "DUTY "][n % 2], "192.0.2.1")),
        (BY_ACCOUNT, lambda n: ("duty", f"192.0.2.{n}")),
        (BY_ADDRESS, lambda n: (f"crew-{n}", ["192.0.2.1", "::ffff:192.0.2.1"][n % 2])),
        (BY_ADDRESS, lambda n: (f"crew-{n}", f"2001:db8::{n}")),
    ],
)
def test_each_limit_holds_until_its_oldest_failure_is_forgotten(most, guess):
    now = 0
    attempts = Attempts(lambda: now)
    for now in range(most):
        assert not attempts.attempt(*guess(now), wrong)
    now = 100
    with pytest.raises(TooManyAttempts) as refusal:
        attempts.attempt(*guess(most), right)
    assert refusal.value.seconds == WINDOW_SECONDS - 100
    now = WINDOW_SECONDS
    assert attempts.attempt(*guess(most), right)


def test_signing_in_costs_nothing_and_forgives_no_guess_at_another_account():
    attempts = Attempts()
    for n in range(BY_ADDRESS):
        assert attempts.attempt("duty", "192.0.2.1", right)
        attempts.attempt(f"crew-{n}", "192.0.2.1", wrong)
    with pytest.raises(TooManyAttempts):
        attempts.attempt("duty", "192.0.2.1", right)


def test_memory_is_bounded():
    attempts = Attempts(remembered=50)
    for n in range(200):
        attempts.attempt(f"crew-{n}", f"192.0.2.{n}", wrong)
    assert len(attempts) == 50


def test_a_flood_is_turned_away_and_two_are_checked_at_once():
    attempts, release, checking = Attempts(), Event(), []

    def slow():
        checking.append(1)
        return release.wait(60)

    with ThreadPoolExecutor(16) as pool:
        tried = [pool.submit(attempts.attempt, f"crew-{n}", f"192.0.2.{n}", slow) for n in range(16)]
        refused, at_once = [each.exception() for each in islice(as_completed(tried), 6)], len(checking)
        release.set()
    assert all(isinstance(each, TooManyAttempts) for each in refused)
    assert (at_once <= 2, len(checking)) == (True, 10)
