"""Sends the feeds' messages that wait in the outbox. It leaves the site's own to the site's couriers."""

from pathlib import Path

from waves.delivery.courier import Courier
from waves.delivery.outbox import open_outbox, outbox_path
from waves.feeds.acquisition.guard import Reach
from waves.feeds.diffusion.channels import channel_named
from waves.feeds.diffusion.settings import DiffusionSettings
from waves.feeds.diffusion.surroundings import PUBLIC, Surroundings
from waves.site import Site

_SECONDS_TO_STOP = 3


class Post:
    def __init__(
        self, state: Path, settings: DiffusionSettings, site: Site | None = None, reach: Reach = PUBLIC
    ) -> None:
        self._around = Surroundings(state, settings, site, reach)
        self._courier = Courier(self._around.outbox_folder, for_feeds=True)

    def start(self) -> None:
        """Begin to send what is due, in threads."""
        if not outbox_path(self._around.outbox_folder).exists():
            return
        with open_outbox(self._around.outbox_folder) as outbox:
            due = outbox.due_channels()
        if due:
            self._courier.start({name: each for name in due if (each := channel_named(name, self._around))})

    def drain(self, seconds: float | None = None) -> None:
        """Try once each message that is due. Past `seconds`, those under way go on in their threads."""
        self.start()
        self._courier.wait(seconds)

    def stop(self) -> None:
        self._courier.stop(_SECONDS_TO_STOP)
