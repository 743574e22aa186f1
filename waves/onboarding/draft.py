"""Drafts a site from sample exports, and from an EPANET model if there is one."""

import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from statistics import median_low

from pydantic import ValidationError

from waves.errors import InputError
from waves.files import replacing
from waves.ingest import read_export
from waves.locate.epanet import Model, read_model
from waves.onboarding import folders
from waves.onboarding.boundaries import draft_sectors
from waves.onboarding.conventions import Setting, guess_date_order, guess_language, guess_zone
from waves.onboarding.meanings import guess_sensors
from waves.onboarding.samples import (
    LONGEST_NAME,
    Sample,
    Series,
    Survey,
    blank_site,
    gather,
    glimpse,
    read_sample,
    survey,
    with_settings,
)
from waves.onboarding.writing import MARK, fleet_text, settings_text
from waves.progress import progress
from waves.site import Site, load_site
from waves.site.settings import Settings
from waves.text import few_names
from waves.timeline import HOUR, ONE_DAY, instant, moment

log = logging.getLogger(__name__)

_MOST_KINDS = 300
_LONGEST_TABLE = 200
_MOST_NAMED = 10


@dataclass(frozen=True)
class Draft:
    site: Site
    doubts: int
    """How many lines ask to be confirmed."""
    day: date | None
    """The last whole day of the samples."""


def draft_site(
    folder: Path,
    sources: Sequence[Path] = (),
    *,
    name: str | None = None,
    timezone: str | None = None,
    date_order: str | None = None,
) -> Draft:
    """Write `site.toml`, and copy into the inbox the exports that lie elsewhere. No file is changed or replaced."""
    name = name or folder.resolve().name.strip()[:LONGEST_NAME].encode(errors="replace").decode() or "Site"
    _refuse_mistakes(folder, sources, name=name, timezone=timezone or "UTC", date_order=date_order)
    exports, models = _find(folder, sources)
    model, network = _read_model(models, folder)

    blank = with_settings(blank_site(folder), date_order=date_order)
    chosen = folders.choose(exports, _MOST_KINDS)
    surveys = _survey(blank, chosen, len(exports))
    glimpses = [glimpse(path) for path in surveys]
    order = Setting(date_order) if date_order else guess_date_order(surveys.values(), glimpses)
    samples = _read(with_settings(blank, date_order=order.value), surveys)
    series = gather(each for sample in samples for each in sample.series)

    language = guess_language([*(text[:500] for text in glimpses), *(each.tag for each in series[:1000])])
    zone = Setting(timezone) if timezone else guess_zone(samples, glimpses)
    settings = {"name": Setting(name), "timezone": zone, "language": language, "date_order": order, "network": network}
    districts = draft_sectors(guess_sensors(series, model), model, "Secteur" if language.value == "fr" else "Sector")
    for key in ("timezone", "date_order"):
        if samples and settings[key].doubt:
            log.warning('Guessed %s = "%s": %s.', key, settings[key].value, settings[key].doubt)

    _fill_inbox(folder, exports, chosen, samples)
    fleet = None
    if sum(bool(each.measures) for each in districts.sensors) > _LONGEST_TABLE:
        fleet = folders.free_name(folder / "fleet.csv")
        _write(fleet, fleet_text(districts.sensors), "utf-8-sig")
    text = settings_text(settings, districts, fleet.name if fleet else None)
    _write(folder / "site.toml", text, "utf-8")
    site = load_site(folder)
    return Draft(site, text.count(f"# {MARK}"), _last_whole_day(series, samples, site))


def _refuse_mistakes(folder: Path, sources: Sequence[Path], **options: str | None) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(
            "this is a file, and a site is a folder. Name a folder, and give the file with --from.", folder
        )
    if os.path.lexists(file := folder / "site.toml"):
        raise InputError("it exists, and is never overwritten. Run waves check, or remove it to draft anew.", file)
    if absent := next((path for path in sources if not path.exists()), None):
        raise InputError("no such file or folder. Correct --from.", absent)
    try:
        Settings.model_validate(options)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first.get("ctx", {}).get("error") or f"give it from 1 to {LONGEST_NAME} characters"
        raise InputError(f"--{first['loc'][0]}: {cause}.") from None


def _find(folder: Path, sources: Sequence[Path]) -> tuple[dict[Path, Path], list[Path]]:
    """Each export with its place in the inbox, and the models."""
    inbox = folder / "inbox"
    found = {path: path for path in folders.inbox_files(inbox) if not folders.is_temporary(path, inbox)}
    for source in sources:
        if source.resolve().is_relative_to(inbox.resolve()):
            continue
        if source.is_file():
            found[source] = inbox / source.name
            continue
        # The source may be another site.
        for root, files in (
            (source, folders.loose_files(source)),
            (source / "inbox", folders.loose_files(source / "inbox")),
        ):
            found |= {
                path: inbox / path.relative_to(root)
                for path in files
                if folders.is_export(path) or folders.is_model(path)
            }
    beside = folders.loose_files(folder)
    models = [path for path in [*reversed(found), *beside] if folders.is_model(path)]
    exports = {path: place for path, place in found.items() if not folders.is_model(path)}
    loose = [path for path in beside if folders.is_export(path) and path not in exports]
    if not exports:
        exports = {path: inbox / path.relative_to(folder) for path in loose}
    elif loose:
        log.info("Left where they are, beside inbox/: %s. To use one, copy it there.", _listed(loose))
    return exports, list({path.resolve(): path for path in models}.values())


def _read_model(models: list[Path], folder: Path) -> tuple[Model | None, Setting]:
    """The first that can be read. The site names it, or its copy."""
    unused = None
    for path in models:
        try:
            model = read_model(path)
        except InputError as error:
            log.warning("The draft does without the model %s", error)
            unused = unused or str(error)
            continue
        if not path.parent.resolve().is_relative_to(folder.resolve()) or path.is_relative_to(folder / "inbox"):
            log.info("Copied %s to %s.", path, path := folders.copy_file(path, folder / path.name))
        place = (path.parent.resolve() / path.name).relative_to(folder.resolve())
        return model, Setting(place.as_posix(), f"one of {len(models)} models" if models[1:] else None)
    return None, Setting(None, unused)


def _survey(site: Site, chosen: list[Path], total: int) -> dict[Path, Survey]:
    surveys: dict[Path, Survey] = {}
    if not chosen:
        return surveys
    share = f", the newest of each kind among {total}" if len(chosen) < total else ""
    with progress(f"Reading samples: {len(chosen)}{share}", len(chosen)) as advance:
        for done, path in enumerate(chosen, 1):
            try:
                if (found := survey(site, path)).tags:
                    surveys[path] = found
                else:
                    log.warning("Not used: %s holds no readings.", path)
            except InputError as error:
                log.warning("Not used: %s", error)
            except OSError as error:
                log.warning("Not used: %s cannot be opened: %s.", path, error.strerror)
            advance(done)
    return surveys


def _read(site: Site, surveys: dict[Path, Survey]) -> list[Sample]:
    samples = []
    for path, found in surveys.items():
        try:
            samples.append(read_sample(site, path, found.tags))
        except InputError as error:
            log.warning("Not used: %s", error)
    return samples


def _fill_inbox(folder: Path, exports: dict[Path, Path], chosen: list[Path], samples: list[Sample]) -> None:
    """A file that was not read goes with its like. Notes and lists that could not be read stay out."""
    (folder / "inbox").mkdir(parents=True, exist_ok=True)
    read = {each.path for each in samples}
    kinds, places = {folders.kind_of(path) for path in read}, {(path.parent, path.suffix) for path in read}
    outside = [path for path, place in exports.items() if path != place]
    copied = [
        path
        for path in outside
        if folders.kind_of(path) in kinds or ((path.parent, path.suffix) in places and path not in chosen)
    ]
    for path in copied:
        folders.copy_file(path, exports[path])
    if copied:
        log.info("Copied into %s, and left as they are: %s.", folder / "inbox", _listed(copied))
    if left := sorted(set(outside) - set(copied)):
        log.warning("Not copied into the inbox, so no run will read them: %s.", _listed(left))


def _last_whole_day(series: list[Series], samples: list[Sample], site: Site) -> date | None:
    shapes = [each.shape for each in series if each.shape]
    if not shapes:
        return None
    start, end = min(each.start for each in shapes), median_low(each.end for each in shapes)
    shift = _shift(
        next(each for each in samples if any(one.shape and one.shape.end == end for one in each.series)), site
    )
    # The margin covers a last reading at 23:00.
    return max(site.calendar.day_of(end + shift + HOUR) - ONE_DAY, site.calendar.day_of(start + shift))


def _shift(sample: Sample, site: Site) -> int:
    """How far a sample's times move once they are read in the site's zone. Those that have an offset stay."""
    end = max(each.shape.end for each in sample.series if each.shape)
    shift = instant(moment(end).replace(tzinfo=site.calendar.zone)) - end
    if shift:
        local = with_settings(sample.site, timezone=site.settings.timezone)
        with suppress(InputError), read_export(local, sample.path) as preview:
            if preview.db.execute("SELECT max(time) FROM readings").fetchone() == (end,):
                return 0
    return shift


def _listed(paths: list[Path]) -> str:
    return few_names([path.name for path in paths], _MOST_NAMED)


def _write(path: Path, text: str, encoding: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding=encoding, newline="")
