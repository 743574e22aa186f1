"""What differs with a site and without: the outbox, the mail server, the language and the console's address."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from waves.access.address import console_url
from waves.delivery.mail import MailServer
from waves.delivery.readers import outbox_folder
from waves.feeds.acquisition.guard import Reach
from waves.feeds.diffusion.settings import DiffusionSettings
from waves.language import Language
from waves.site import Site
from waves.site.load import load_folder

PUBLIC = Reach()


@dataclass(frozen=True)
class Surroundings:
    state: Path
    settings: DiffusionSettings
    site: Site | None
    reach: Reach
    """That of webhooks which are not trusted."""

    @property
    def outbox_folder(self) -> Path:
        return outbox_folder(self.site) if self.site else self.state

    @property
    def folder(self) -> Path:
        """Where the settings' paths start."""
        return self.site.folder if self.site else self.state

    @property
    def mail_server(self) -> MailServer | None:
        mail = self.settings.mail or (self.site.settings.mail if self.site else None)
        return MailServer(mail, self.folder) if mail else None

    def table(self, name: str) -> str:
        """Where a user is to write these settings."""
        if self.site and self.site.has_network:
            return f"[{name if name == 'mail' else f'feeds.{name}'}] in site.toml"
        return f"[{name}] in {self.state / 'feeds.toml'}"

    @cached_property
    def say(self) -> Language:
        return Language(self._home.settings.language, self._home.calendar)

    @cached_property
    def console_url(self) -> str:
        return console_url(self._home)

    @cached_property
    def _home(self) -> Site:
        return self.site or load_folder(self.state)
