"""What the server's threads share."""

import functools
import threading

from tests.consoles import open_console
from tests.loops import awaited
from tests.sites import make_site
from waves.server.confinement import confined


class Heavy:
    """Work that tells in which thread it was copied. A large site takes seconds."""

    def __reduce__(self):
        return functools.partial, (int, threading.get_ident())


def test_work_is_handed_to_its_process_away_from_the_event_loop():
    async def is_apart():
        return await confined(Heavy(), 60, 10**9) != threading.get_ident()

    assert awaited(is_apart())


def test_an_entry_has_the_settings_read_once(tmp_path):
    """Were the route and the follower each to read them, the slower could put back older ones."""
    with open_console(make_site(tmp_path)) as console:
        entry = {"sensor": "F1", "since": "2024-01-02", "reason": "flooded"}
        assert console.client().post("/api/entries/exclusions", json=entry).status_code == 201
        taken_in = console.served.site
        console.look()
        assert console.served.site is taken_in
        assert any(each.entry.excluded for each in taken_in.sensors)
