import json

import numpy as np
import pytest

from tests.network.conftest import collection, square
from tests.sites import TOWN, make_site
from waves import load_site
from waves.console.maps import network_map, sector_map
from waves.console.outlines import Area, coarse, outlines_of
from waves.errors import InputError
from waves.site.outlines import read_outlines

HERE, THERE = square(2, 48), square(3, 48)
# The origin of Lambert-93 is at 3° E, 46.5° N.
LAMBERT = square(700_000, 6_600_000, 1000)
MODEL = """
[RESERVOIRS]\nR 100\n[JUNCTIONS]\na 0\nb 0\nc 0\nd 0
[PIPES]\nF1 R a 100 200 100\np1 a b 100 200 100\nF2 b c 100 200 100\np2 c d 100 200 100
[COORDINATES]\nR 699900 6600000\na 700000 6600000\nb 700100 6600000\nc 700200 6600000\nd 700300 6600000
"""


def site_with(folder, text, head="", body=TOWN):
    make_site(folder, body, f'outlines = "sectors.geojson"\n{head}')
    (folder / "sectors.geojson").write_text(text, encoding="utf-8")
    (folder / "town.inp").write_text(MODEL)
    return load_site(folder)


def corners(folder, text, **options):
    found = read_outlines(site_with(folder, text, **options), folder / "sectors.geojson").of_sector
    return {name: [polygon[0][0].round(6).tolist() for polygon in polygons] for name, polygons in found.items()}


def test_features_are_matched_as_tags_are_by_whichever_property_names_them(tmp_path):
    text = collection(({"LIB": " NORTH"}, HERE), ({"LIB": "south"}, THERE), ({"LIB": "North"}, THERE))
    assert corners(tmp_path, text) == {"North": [[2, 48], [3, 48]], "South": [[3, 48]]}
    assert corners(tmp_path, json.dumps({"type": "Feature", "id": "north", "geometry": HERE})) == {"North": [[2, 48]]}


def test_a_row_s_number_is_not_taken_for_a_sector_s_name(tmp_path):
    numbered = TOWN.replace("North", "01").replace("South", "02")
    text = collection(({"fid": 1, "dma": 2.0}, HERE), ({"fid": 2, "dma": 7}, THERE))
    assert corners(tmp_path, text, body=numbered) == {"02": [[2, 48]]}


@pytest.mark.parametrize(
    ("members", "head"),
    [
        ({"crs": {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::2154"}}}, 'crs = "EPSG:27700"'),
        ({"crs": {"type": "EPSG", "properties": {"code": 2154}}}, ""),
        ({}, "crs = 2154"),
    ],
)
def test_projected_coordinates_become_degrees(tmp_path, members, head):
    assert corners(tmp_path, collection(({"name": "North"}, LAMBERT), **members), head=head) == {"North": [[3, 46.5]]}


def test_rings_are_closed_and_wound_as_geojson_asks(tmp_path):
    open_and_clockwise = {"type": "Polygon", "coordinates": [[[2, 48, 30], [2, 49, 30], [3, 48, 30]]]}
    site = site_with(tmp_path, collection(({"name": "North"}, open_and_clockwise)))
    assert outlines_of(site)["North"].coordinates == [[[(2, 48), (3, 48), (2, 49), (2, 48)]]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"type": "FeatureCollection",\n "features": [}', "sectors.geojson, line 2, column 15: not valid JSON"),
        ("<kml/>", "this is not GeoJSON"),
        ("[" * 100_000, "this is not GeoJSON"),
        ('{"type": "Topology"}', 'not a GeoJSON "FeatureCollection"'),
        (
            collection(({}, HERE), ({}, {"type": "Polygon", "coordinates": [[[2, 48], [3]]]})),
            "feature 2 is not a valid",
        ),
        (collection(({}, LAMBERT)), "name their system in site.toml"),
        (collection(({}, LAMBERT), crs="EPSG:4326"), "do not fit EPSG:4326"),
        (collection(({}, LAMBERT), crs="Lambert maison"), "is not a known coordinate system"),
    ],
    ids=lambda each: each[:30],
)
def test_a_file_that_cannot_be_used_is_told_with_its_cause(tmp_path, text, cause):
    site = site_with(tmp_path, text)
    with pytest.raises(InputError) as refusal:
        read_outlines(site, tmp_path / "sectors.geojson")
    assert cause in str(refusal.value)
    assert outlines_of(site) == {}


def test_check_tells_of_features_that_match_nothing_and_of_an_unknown_system(tmp_path, cli):
    site_with(tmp_path, collection(({"name": "North"}, HERE), ({"name": "Sout"}, THERE), ({"name": "South"}, None)))
    told = cli("check", tmp_path).err
    assert 'sectors.geojson: feature 2 ("Sout") names no sector. Did you mean "South"?' in told
    assert 'feature 3 ("South") has no polygon' in told
    make_site(tmp_path, head='crs = "EPSG:999999"')
    assert "line 3: crs:" in cli("check", tmp_path, code=2).err


def test_pipes_lie_within_the_outlines_only_if_their_system_is_known(tmp_path):
    text = collection(({"name": "North"}, square(3, 46.5)))
    plain = sector_map(site_with(tmp_path, text, 'network = "town.inp"'), "North", ["p1"])
    assert not plain.is_geographic
    assert [each.properties.role for each in plain.features] == ["pipes", "first", "sensor", "sensor"]
    assert plain.features[2].geometry.coordinates == (699_950, 6_600_000)
    placed = sector_map(site_with(tmp_path, text, 'network = "town.inp"\ncrs = "EPSG:2154"'), "North")
    outline, pipes, *_ = placed.features
    assert (placed.is_geographic, outline.properties.role, pipes.geometry.coordinates[0][0]) == (
        True,
        "sector",
        (3, 46.5),
    )


def test_without_outlines_the_network_is_drawn_as_each_sector_s_pipes(tmp_path):
    drawn = network_map(site_with(tmp_path, collection(), 'network = "town.inp"'), {"South": "alarm"})
    south = drawn.features[1]
    assert (south.properties.tone, south.geometry.coordinates) == (
        "alarm",
        [[(700_200, 6_600_000), (700_300, 6_600_000)]],
    )


def test_a_fine_outline_is_thinned_for_the_whole_map():
    angles = np.linspace(0, 2 * np.pi, 50_000)
    circle = np.column_stack([np.cos(angles), np.sin(angles)]).round(9)
    areas = {
        "large": Area(coordinates=[[circle.tolist()]]),
        "tiny": Area(coordinates=[[(circle / 1e6 + 0.3).tolist()]]),
    }
    large, tiny = (area.coordinates[0][0] for area in coarse(areas).values())
    assert 4 <= len(tiny) < 10 < 1000 < len(large) < 5000
    assert (large[0], tiny[0]) == (large[-1], tiny[-1])
