"""Commands that sample, summarise and cluster one export, as the statements of the same names do in the graph."""

import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from waves.cli.conventions import Seed, SiteFolder, parse_option
from waves.cli.destination import Destination, Out, OutFormat
from waves.cli.exports import ExportFile, open_export
from waves.errors import InputError
from waves.text import few_names

if TYPE_CHECKING:
    import pyarrow as pa

    from waves.engines.duckdb import DuckDBBackend
    from waves.query.streams import Narrowing
    from waves.site import Site
    from waves.summaries import Method

log = logging.getLogger(__name__)


def _duration(help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar="DURATION", help=help)
    return option


def sample(
    site: SiteFolder,
    file: ExportFile,
    uniform: Annotated[str | None, typer.Option(metavar="P%", help="Keep each reading with this probability.")] = None,
    reservoir: Annotated[int | None, typer.Option(metavar="K", help="Keep K readings in each period.")] = None,
    chain: Annotated[int | None, typer.Option(metavar="K", help="Draw K times from a sliding window.")] = None,
    first: Annotated[bool, typer.Option("--first", help="Keep the first reading in each period.")] = False,
    every: Annotated[str | None, _duration("The period, or the step of --chain. [default: 1d]")] = None,
    over: Annotated[str | None, _duration("The window of --chain. [default with --last: 1d]")] = None,
    last: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only that window's last N readings.")] = None,
    seed: Seed = 0,
    out: Out = None,
    format: OutFormat = None,
) -> None:
    """Write a sample of each sensor's readings, in the export's format.

    \b
    waves sample SITE FILE --uniform 10%
    waves sample SITE FILE --reservoir 24 --every 1d --seed 7
    waves sample SITE FILE --chain 5 --over 6h --every 1h
    """
    from waves.query.streams import Periodic, Uniform
    from waves.summaries import Chain, Reservoir, exports
    from waves.timeline import DAY

    if sum(each is not None for each in (uniform, reservoir, chain, first or None)) != 1:
        raise InputError("choose one way to sample: --uniform 10%, --reservoir 24, --chain 5 or --first.")
    if chain is None and (over or last):
        raise InputError("only --chain has a sliding window. Remove --over and --last, and give a period with --every.")
    step = _length(every, "--every") or DAY
    method: Method | Narrowing = Periodic(step)
    if uniform is not None:
        if every:
            raise InputError("--uniform has no period. Remove --every, or use --reservoir.")
        method = Uniform(parse_option(uniform, _share, "--uniform takes a share such as 10% or 0.1") or 1, seed)
    elif reservoir is not None:
        method = Reservoir(reservoir, step, seed)
    elif chain is not None:
        if not (over or last):
            raise InputError("--chain needs its window. Add --over 6h, --last 100, or both.")
        method = Chain(chain, step, _length(over, "--over") or DAY, last, seed)
    _write(site, file, Destination.of(out, format, [file]), lambda site, on: exports.sample(site, on, method))


def summarise(
    site: SiteFolder,
    file: ExportFile,
    every: Annotated[str, _duration("The length of a bucket. Days follow the site's midnight.")] = "1h",
    out: Out = None,
    format: OutFormat = None,
) -> None:
    """Write each sensor's figures by time bucket, in the export's format.

    They are the count, mean, least, greatest and standard deviation of its good and estimated readings, and the sum of
    volumes. The mean and the deviation are weighted by time.
    """
    from waves.summaries import Buckets, exports

    method = Buckets(_length(every, "--every") or 0)
    _write(site, file, Destination.of(out, format, [file]), lambda site, on: exports.summarise(site, on, method))


def cluster(
    site: SiteFolder,
    file: ExportFile,
    into: Annotated[int | None, typer.Option(metavar="K", help="How many clusters. [default: chosen, 1 to 6]")] = None,
    over: Annotated[str | None, _duration("Compare each day with those before it only, such as 28d.")] = None,
    profiles: Annotated[bool, typer.Option("--profiles", help="Write each cluster's 24 values, not the days.")] = False,
    seed: Seed = 0,
    out: Out = None,
    format: OutFormat = None,
) -> None:
    """Sort each sensor's days by their hourly profile, in the export's format.

    Each day gets its cluster, of which 1 is the largest, and its distance from that cluster's profile.
    """
    from waves.summaries import Clusters, exports
    from waves.summaries.methods import LEAST_DAYS
    from waves.summaries.profiles import LEAST_HOURS

    if profiles and over is not None:
        raise InputError("with --over, each day has clusters of its own. Remove it, or --profiles.")
    method = Clusters(into, _length(over, "--over"), seed)

    def days(site: "Site", on: "DuckDBBackend") -> Iterator["pa.Table"]:
        missing = {name for (name,) in on.db.sql("SELECT DISTINCT url_decode(sensor) FROM readings").fetchall()}
        for rows in exports.cluster(site, on, on.db, method, profiles):
            missing -= set(rows["sensor"].unique().to_pylist())
            yield rows
        if missing:
            named = few_names(sorted(missing), 20)
            history = f", and {LEAST_DAYS} such days before it" if over else ""
            log.warning("No clusters for %s: a day needs readings in %d of its hours%s.", named, LEAST_HOURS, history)

    _write(site, file, Destination.of(out, format, [file]), days)


def _share(text: str) -> float:
    share = float(text.strip().removesuffix("%")) / (100 if "%" in text else 1)
    if not 0 < share <= 1:
        raise ValueError(text)
    return share


def _length(text: str | None, option: str) -> int | None:
    from waves.query.windows import MAX_RANGE
    from waves.timeline import MINUTE, parse_duration

    try:
        length = None if text is None else parse_duration(text)
    except InputError as error:
        raise InputError(f"{option}: {error.cause}") from None
    if length and not MINUTE <= length <= MAX_RANGE:
        raise InputError(f'{option} takes a duration from 1min to 31d, not "{text}".')
    return length


def _write(
    folder: Path, file: Path, to: Destination, work: Callable[["Site", "DuckDBBackend"], Iterator["pa.Table"]]
) -> None:
    from waves.engines.duckdb import DuckDBBackend
    from waves.ingest.listing import tidied
    from waves.site import load_site

    site = load_site(folder)
    with open_export(site, file, cleaned=True) as preview:
        rows = tidied(preview, work(site, DuckDBBackend(preview.db)))
        to.write(rows, preview.export.form, site.calendar.zone)
