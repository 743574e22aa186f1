"""From a folder of exports to a first report: drafts a site, and says what is wrong with one."""

from waves.onboarding.draft import draft_site
from waves.onboarding.inspection import inspect_site

__all__ = ["draft_site", "inspect_site"]
