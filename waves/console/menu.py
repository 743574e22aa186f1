"""The console's sections. The first is its home."""

from waves.site import Site

_NETWORK = {"today": "/", "alerts": "/alerts", "network": "/sectors", "rules": "/rules", "reports": "/reports"}
_FEEDS, _PASSES = {"feeds": "/feeds"}, {"passes": "/passes"}


def menu_of(site: Site) -> dict[str, str]:
    if site.has_network:
        return _NETWORK | _FEEDS | (_PASSES if site.passes.is_dir() else {}) | {"lake": "/lake", "system": "/system"}
    has_feeds = any(site.folder.glob("feeds.*"))
    has_passes = (site.folder / "status.json").exists() or any(site.folder.glob("*/status.json"))
    if has_feeds != has_passes:
        return _FEEDS if has_feeds else _PASSES
    return _PASSES | _FEEDS
