"""Commands that decode a satellite's downlink, and that make one."""

import logging
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from waves.cli.conventions import Seed, hold
from waves.errors import InputError, WavesError

if TYPE_CHECKING:
    from waves.quickview.profile import Profile
    from waves.quickview.reception import Reception

log = logging.getLogger(__name__)

app = typer.Typer(help="Turn a satellite's downlink into pictures.", no_args_is_help=True, rich_markup_mode=None)

Source = Annotated[str, typer.Argument(metavar="SOURCE", help="A file, -, tcp://HOST:PORT or listen://HOST:PORT.")]
Rate = Annotated[
    float | None, typer.Option(metavar="MBIT/S", min=0.001, help="Replay a file at this rate, to watch it.")
]
ProfileName = Annotated[
    str, typer.Option("--profile", metavar="NAME|FILE.toml", help="snpp, meteor-lrpt, zy1-02c, or your own.")
]
PassFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder of the pass.")]
OwnFolder = Annotated[
    Path | None, typer.Option("--out", metavar="DIR", help="The folder of the pass. With --site, a new one by default.")
]
OfSite = Annotated[
    Path | None,
    typer.Option(
        "--site", metavar="SITE", help="Show the pass in this site's console, and catalogue it.", callback=hold
    ),
]

INTERRUPTED = 130


def require_kernels() -> None:
    if not find_spec("numba"):
        raise WavesError("The quick-view needs an extra: pip install 'waves-water[quickview]'")


@app.command()
def decode(
    source: Source,
    profile: ProfileName,
    out: OwnFolder = None,
    rate: Rate = None,
    site: OfSite = None,
) -> None:
    """Decode a pass into frames, packets and pictures. Ctrl-C ends it and keeps all that has come."""
    require_kernels()
    from waves.quickview.reception import receive

    take_pass(profile, out, site, lambda link, folder: receive(source, link, folder, rate))


def take_pass(
    name: str, out: Path | None, site_folder: Path | None, receive: Callable[["Profile", Path], "Reception"]
) -> None:
    from waves.quickview.profile import load_profile

    profile = load_profile(name)
    if site_folder:
        from waves.quickview.filing import catalogue, placed
        from waves.site import load_site

        site = load_site(site_folder)
        with placed(site, profile, out) as place:
            reception = receive(profile, out or place)
        print(reception.summary.describe(), flush=True)
        catalogue(site, place, profile, reception)
    elif out:
        reception = receive(profile, out)
        print(reception.summary.describe())
    else:
        raise InputError("the pass needs a folder. Give --out DIR, or --site SITE.")
    if reception.failure:
        raise reception.failure
    if reception.is_cut_short:
        raise typer.Exit(INTERRUPTED)


@app.command()
def simulate(
    picture: Annotated[Path, typer.Argument(metavar="PICTURE", help="A PNG, JPEG or TIFF file.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The downlink, or - for standard output.")],
    profile: ProfileName = "zy1-02c",
    fit: Annotated[Literal["tile", "scale"], typer.Option(help="How a narrow picture fills the line.")] = "tile",
    lines: Annotated[int | None, typer.Option(metavar="N", min=1, max=10**7, help="Cut or repeat the picture.")] = None,
    noise: Annotated[float, typer.Option(metavar="RATE", min=0, max=0.5, help="The bit error rate.")] = 0,
    symbol_errors: Annotated[int, typer.Option(metavar="N", min=0, help="Wrong symbols in each codeword.")] = 0,
    slips: Annotated[int, typer.Option(metavar="N", min=0, max=10**5, help="Bits lost or doubled.")] = 0,
    dropouts: Annotated[int, typer.Option(metavar="N", min=0, max=10**5, help="Stretches of pure noise.")] = 0,
    dropout_frames: Annotated[int, typer.Option(metavar="N", min=1, help="The length of each.")] = 20,
    lead_bits: Annotated[int, typer.Option(metavar="N", min=0, max=10**8, help="Noise before the first frame.")] = 0,
    invert: Annotated[bool, typer.Option("--invert", help="Reverse the polarity.")] = False,
    seed: Seed = 0,
) -> None:
    """Make a downlink from any picture."""
    require_kernels()
    from waves.files import replacing
    from waves.quickview.profile import load_profile
    from waves.quickview.simulation.air import Faults
    from waves.quickview.simulation.downlink import downlink
    from waves.quickview.simulation.scene import read_picture

    if not noise >= 0:
        raise InputError("--noise takes a number from 0 to 0.5.")
    if str(out) == "-" and sys.stdout.isatty():
        raise InputError("a downlink is not text. Pipe it into a command, or give --out a file.")
    if out.is_dir() or (out.exists() and picture.exists() and out.samefile(picture)):
        raise InputError("cannot take the downlink. Give --out the name of a new file.", out)
    faults = Faults(noise, symbol_errors, slips, dropouts, dropout_frames, lead_bits, invert)
    stream = downlink(read_picture(picture), load_profile(profile), faults, fit=fit, lines=lines, seed=seed)
    if str(out) == "-":
        sys.stdout.buffer.writelines(stream)
    elif out.exists() and not out.is_file():
        with out.open("wb") as pipe:
            pipe.writelines(stream)
    else:
        with replacing(out) as draft, draft.open("wb") as file:
            file.writelines(stream)
        log.info("Wrote %s bytes to %s", f"{out.stat().st_size:,}", out)
