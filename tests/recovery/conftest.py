import shutil

import pytest

from tests.recovery.stored_sites import RELEASES, unpack


@pytest.fixture(scope="session")
def last_release(tmp_path_factory):
    return unpack(RELEASES[-1], tmp_path_factory.mktemp("stored"))[0]


@pytest.fixture
def furnished(last_release, tmp_path):
    """A site with every kind of store. Its feed's source is a file that is no longer there."""
    site = shutil.copytree(last_release / "site", tmp_path / "town")
    (site / "inbox").mkdir()
    # With it, each run would start a process for the feeds.
    (site / "var/context.sqlite").unlink()
    return site
