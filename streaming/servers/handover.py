"""Hands the gateway and the workers of `waves up` their settings, so that no edit keeps one from starting again."""

import logging
import os
import pickle
from contextlib import suppress
from pathlib import Path
from typing import Self

from streaming.names import Names
from streaming.servers.addresses import servers_folder
from waves.errors import InputError
from waves.files import replacing
from waves.site import Site, load_site
from waves.site.load import edits_of

log = logging.getLogger(__name__)

_VARIABLE = "WAVES_HANDOVER"
_VERSION = 1


class Handover:
    """The last settings that could be read, with the servers and the prefix of the first."""

    def __init__(self, site: Site) -> None:
        live = site.settings.live
        self._fixed = {"prefix": Names.of(site).prefix, "kafka": live.kafka, "redis": live.redis}
        self._file = servers_folder(site) / "settings.pickle"
        self._edits: object = None
        self.site = self._pinned(site)

    def look(self) -> None:
        if (edits := edits_of(self.site.folder)) != self._edits:
            self._edits = edits
            self._read()

    def write(self) -> None:
        """Before each start of a program."""
        with suppress(InputError, OSError):
            self.site = self._pinned(load_site(self.site.folder))
        self._file.parent.mkdir(parents=True, exist_ok=True)
        with replacing(self._file) as draft:
            draft.write_bytes(pickle.dumps((_VERSION, self.site.folder, self.site.settings)))

    @property
    def environment(self) -> dict[str, str]:
        return {_VARIABLE: str(self._file)}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.unlink(missing_ok=True)

    def _read(self) -> None:
        try:
            site = load_site(self.site.folder)
        except InputError as error:
            log.warning("%s The gateway and the workers keep their last settings.", error)
            return
        self.site = self._pinned(site)
        if (now := Names.of(site)) != (kept := Names.of(self.site)):
            log.warning(
                "site.toml now makes the sensors' topic %s. It stays %s until waves up is started again. "
                'To keep it for good, set prefix = "%s" under [live].',
                now.sensors,
                kept.sensors,
                kept.prefix,
            )

    def _pinned(self, site: Site) -> Site:
        live = site.settings.live.model_copy(update=self._fixed)
        return Site(site.folder, site.settings.model_copy(update={"live": live}))


def starting_site(folder: str | Path) -> Site:
    """As it was handed over, in a program that `waves up` started. In any other, as its files have it."""
    if file := os.environ.get(_VARIABLE):
        version, home, settings = pickle.loads(Path(file).read_bytes())
        if version == _VERSION:
            return Site(home, settings)
    return load_site(folder)
