"""A pass that is decoded for a site."""

import pytest

from tests.consoles import open_console
from tests.quickview.passes import scene, simulated
from tests.sites import make_site
from waves.catalog import open_catalog
from waves.catalog.contents import path_of
from waves.site import load_site


@pytest.fixture
def site(tmp_path):
    (tmp_path / "pass.bin").write_bytes(simulated(scene(6)))
    return make_site(tmp_path / "site")


def decode(cli, site, *options, code=0):
    return cli("quickview", "decode", site.parent / "pass.bin", "--profile", "zy1-02c", *options, code=code)


def test_a_pass_and_its_products_enter_the_catalog_and_the_console(cli, site):
    decode(cli, site, "--site", site)
    (folder,) = (site / "var/passes").iterdir()
    with open_catalog(load_site(site)) as catalog:
        for name, file in (("raw.bin", site.parent / "pass.bin"), ("image.png", folder / "image.png")):
            version = catalog.resolve(f"files/passes/{folder.name}/{name}")[1]
            assert path_of(catalog.site, version.sha256).read_bytes() == file.read_bytes()
    lineage = cli("lake", "lineage", site, f"files/passes/{folder.name}/image.png").out
    assert all(name in lineage for name in ("packets.bin", "frames.bin", "raw.bin", "profiles/zy1-02c.json"))
    assert "image.png" in cli("lake", "search", site, "satellite").out
    with open_console(site) as console:
        assert 'href="/passes"' in console.client().get("/").text
        assert f"<h1>{folder.name}</h1>" in console.client().get("/passes").text


def test_a_folder_elsewhere_is_linked_once_and_decoding_it_again_adds_nothing(cli, site, tmp_path):
    for out in ("a/night", "a/night", "b/night"):
        decode(cli, site, "--site", site, "--out", tmp_path / out)
    links = {each.name: each.resolve() for each in (site / "var/passes").iterdir()}
    assert links == {"night": tmp_path / "a/night", "night-2": tmp_path / "b/night"}
    with open_catalog(load_site(site)) as catalog:
        assert catalog.resolve("files/passes/night/image.png")[1].version == 1


def test_a_refused_pass_leaves_nothing_in_the_site(cli, site, tmp_path):
    assert "--out DIR, or --site SITE" in decode(cli, site, code=2).err
    (tmp_path / "pass.bin").unlink()
    decode(cli, site, "--site", site, "--out", tmp_path / "night", code=2)
    assert not any((site / "var/passes").iterdir())
