"""Lets whoever retries the outbox send the feeds' messages too, with or without a runner."""

from waves.delivery.courier import FEEDS
from waves.delivery.outbox import open_outbox, outbox_path
from waves.delivery.readers import outbox_folder
from waves.feeds.diffusion import Post
from waves.feeds.service.face import open_feeds
from waves.site import Site


def send_feed_messages(site: Site, seconds: float | None = None) -> None:
    """Try once each that is due. With none, the feeds and their settings are not opened."""
    if not outbox_path(outbox_folder(site)).exists():
        return
    with open_outbox(outbox_folder(site)) as outbox:
        if not any(name.startswith(FEEDS) for name in outbox.due_channels()):
            return
    with open_feeds(site.feeds_state, site) as feeds:
        settings = feeds.settings
    Post(site.feeds_state, settings, site, settings.reach(is_trusted=False)).drain(seconds)
