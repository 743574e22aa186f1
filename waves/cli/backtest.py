"""The back-test of the detector on a site's own history."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from waves.cli.conventions import LastDay, Seed, SiteFolder, parse_day, print_csv, print_json, print_table
from waves.errors import InputError

if TYPE_CHECKING:
    from waves.backtest import Backtest
    from waves.backtest.scores import Score

log = logging.getLogger(__name__)

_MOST_SENSITIVITIES = 12


def backtest(
    site: SiteFolder,
    repairs: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A log of repairs, as CSV or XLSX. [default: add leaks]")
    ] = None,
    day: Annotated[
        str | None, typer.Option(metavar="YYYY-MM-DD", help="The first day. [default: all the data]")
    ] = None,
    to: LastDay = None,
    sensitivity: Annotated[
        list[float] | None,
        typer.Option(metavar="N", help="One to try beside the site's. Can be repeated. [default: 2, 7, 14 and 28]"),
    ] = None,
    seed: Seed = 0,
    rounds: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=50, help="Sets of added leaks. [default: more for a short history]"),
    ] = None,
    within: Annotated[
        int, typer.Option(metavar="DAYS", min=1, max=365, help="How far an alert may lie from a logged leak.")
    ] = 30,
    format: Annotated[Literal["table", "csv", "json"], typer.Option(help="JSON has each leak's fate too.")] = "table",
) -> None:
    """Replay the site's history, and plot leaks caught and delay against alerts raised."""
    import waves.backtest
    from waves.site import load_site
    from waves.timeline import FIRST_DAY, LAST_DAY, check_days

    if not all(0.5 <= each <= 50 for each in sensitivity or ()) or len(sensitivity or ()) > _MOST_SENSITIVITIES:
        raise InputError(f"--sensitivity takes a number from 0.5 to 50, at most {_MOST_SENSITIVITIES} times.")
    if repairs and (seed or rounds):
        raise InputError("--seed and --rounds are for added leaks. Remove them, or --repairs.")
    days = check_days(parse_day(day, "--day") or FIRST_DAY, parse_day(to, "--to") or LAST_DAY)
    test = waves.backtest.backtest(
        load_site(site),
        *days,
        repairs=repairs,
        sensitivities=sensitivity or (),
        seed=seed,
        rounds=rounds,
        reach_days=within,
    )
    scores, page = waves.backtest.scores_of(test), waves.backtest.write_page(test)
    if format == "json":
        print_json({"page": str(page), "scores": list(map(vars, scores)), **_details(test)})
    elif format == "csv":
        print_csv(list(vars(scores[0])), (vars(score).values() for score in scores))
    else:
        _print(scores, is_logged=repairs is not None)
    log.info("The plots, and each leak's fate: %s", page)


def _print(scores: Sequence["Score"], is_logged: bool) -> None:
    def cells(score: "Score") -> dict[str, object]:
        row: dict[str, object] = {
            "leaks": f"{score.kind} {score.size:.0%}" if score.size else score.kind,
            "sensitivity": f"{score.sensitivity:g}{' (site)' * score.is_site_setting}",
            "alerts/sector-year": f"{score.alerts_per_sector_year:.1f}",
            "caught": f"{score.caught}/{score.judged}"
            + (f" {100 * score.caught // score.judged}%" if score.judged else ""),
            "delay_h": score.median_delay_h and round(score.median_delay_h),
        }
        if is_logged:
            row |= {"lead_h": score.median_lead_h and round(score.median_lead_h), "by_chance": f"{score.by_chance:.1f}"}
        counts = ("unexplained", "learning", "gap", "outside") if is_logged else ("anyway", "learning", "gap")
        return row | {name: getattr(score, name) for name in counts}

    rows = [cells(score) for score in scores if score.size is None or score.is_site_setting]
    print_table(list(rows[0]), (row.values() for row in rows))


def _details(test: "Backtest") -> dict[str, object]:
    """At the site's own sensitivity."""

    def plain(row: Mapping[str, object]) -> dict[str, object]:
        local = test.site.calendar.local
        return {
            name: local(each).isoformat() if name.endswith("_at") and isinstance(each, int) else each
            for name, each in row.items()
        }

    leaks = (
        vars(fate.leak)
        | {"outcome": fate.outcome, "detected_at": fate.alert and fate.alert.detected_at}
        | {"delay_h": fate.delay_h, "lead_h": fate.lead_h}
        for fate in test.own.fates
    )
    shown = ("kind", "sector", "started_at", "detected_at", "ended_at", "flow_m3h")
    unexplained = ({name: getattr(alert, name) for name in shown} for alert in test.own.unexplained)
    return {"sector_years": test.sector_years, "leaks": [*map(plain, leaks)], "unexplained": [*map(plain, unexplained)]}
