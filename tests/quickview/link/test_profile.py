import re
from pathlib import Path

import pytest

import waves.quickview
from tests.manual import examples
from waves.errors import InputError
from waves.quickview.profile import Profile, load_profile, shipped_profiles

SHIPPED = Path(waves.quickview.__file__).with_name("profiles")


@pytest.mark.parametrize("name", ["meteor-lrpt", "snpp", "zy1-02c"])
def test_a_shipped_profile_travels_as_json(name):
    profile = load_profile(name.upper())
    assert profile.name == name in shipped_profiles()
    assert Profile.model_validate_json(profile.model_dump_json()) == profile


def test_the_manuals_profiles_as_windows_saves_them(tmp_path):
    lengths = []
    for text in examples("docs/reference/quickview-profiles.md", "toml"):
        (tmp_path / "own.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
        lengths.append(load_profile(tmp_path / "own.toml").frame_length)
    assert lengths == [1115, 355]


def test_an_unknown_name_gets_the_list():
    with pytest.raises(InputError, match=r'one of meteor-lrpt, snpp, zy1-02c\. Did you mean "snpp"'):
        load_profile("npp")


@pytest.mark.parametrize(
    ("name", "old", "new", "line", "cause"),
    [
        ("snpp", '"1ACFFC1D"', '"1ACFFC1"', 5, "2 to 8 bytes in hexadecimal"),
        ("snpp", '"1ACFFC1D"', "0x1ACFFC1D", 5, "in quotes"),
        ("snpp", "length = 1024", "length = 1279", 12, "Set interleave = 5"),
        ("snpp", "length = 1024", "length = 1020", 12, "after its marker a frame has 1016"),
        ("snpp", "length = 1024", "length = 1024\nmarker_errors = 9", 4, "6 or less"),
        ("snpp", "interleave", "interleaving", 15, 'Did you mean "interleave"'),
        ("snpp", "k = 223", "k = 255", 12, "from 2 to 128"),
        ("snpp", "k = 223", "polynomial = 0x11B", 12, "not primitive"),
        ("snpp", "k = 223", "polynomial = 0x11D", 12, 'basis = "conventional"'),
        ("snpp", "k = 223", "root_step = 5", 12, "multiple of 3, 5 or 17"),
        ("snpp", '"dual"', '"berlekamp"', 16, "'dual' or 'conventional'"),
        ("snpp", '"virtual-channels", ', "", 2, "cannot follow each other"),
        ("snpp", '"descramble"', '"derandomise"', 2, "'descramble'"),
        ("snpp", '"reed-solomon", ', "", 12, 'stages has no "reed-solomon"'),
        ("snpp", "description", "version = 2\nmodem", 1, "newer WAVES"),
        ("snpp", "[frame]", "[frame", 4, "not valid TOML"),
        ("meteor-lrpt", "insert_zone = 2", "insert_zone = 900", 18, "no room for data"),
        ("meteor-lrpt", "optional = true", "seed = 0x100", 8, "fit in 8 bits"),
        ("meteor-lrpt", ', "packets"', "", 21, "pictures come from packets"),
        ("zy1-02c", "[iq]\npacket_length = 9690", "", 3, "needs an [iq] table"),
        ("zy1-02c", "pixels = 6000", "pixels = 7000", 23, "packet of 9234"),
    ],
)
def test_a_mistake_is_placed_and_explained(tmp_path, name, old, new, line, cause):
    (file := tmp_path / "own.toml").write_text((SHIPPED / f"{name}.toml").read_text().replace(old, new))
    with pytest.raises(InputError, match=re.escape(cause)) as raised:
        load_profile(file)
    assert (raised.value.file, raised.value.line) == (file, line)
