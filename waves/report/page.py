"""Gathers the parts of the report and writes its pages."""

from collections.abc import Sequence
from datetime import date
from functools import partial
from pathlib import Path

from waves.lake import Days, Lake
from waves.language import Language
from waves.language.pages import template
from waves.report.alerts import IN_SIGHT, DayAlerts, alerts_of_day
from waves.report.editions import has_customers, store_editions
from waves.report.feedback import Note, feedback_of_day
from waves.report.gaps import gaps_of_day
from waves.report.pdf import PRINTED_NIGHTS
from waves.report.sectors import sectors_of_day
from waves.report.summary import store_summary, summarise
from waves.report.titles import title_of
from waves.serving.cost import cost_of_water
from waves.serving.journal import open_journal
from waves.site import Site

# Lists of faults stop here. A city with a dead modem has thousands, and the first say enough.
LONGEST_LIST = 30
MOST_CARDS = 200


def write_report(lake: Lake, day: date, files_to_delete: Sequence[str] = ()) -> Path:
    """Report on a committed day as it stood at its end, with operators' statuses as they are now."""
    site, failures = lake.site, Days(lake).failures(day)
    sectors, gaps = sectors_of_day(lake, day), gaps_of_day(lake, day)
    render = template("waves.report", "report.html").render
    pages: dict[tuple[str, bool], str] = {}
    with open_journal(site) as journal:
        feedback = feedback_of_day(journal, day, site.calendar)
        common = {
            "day": day,
            "sectors": sectors,
            "gaps": gaps,
            "failures": list(failures.items()),
            "missed_deadline": journal.missed_deadline(day),
            "inputs": Days(lake).committed(day, day)[day],
        }
        for code in {site.settings.language, *(each.language for each in site.settings.recipients if each.language)}:
            say = Language(code, site.calendar)
            alerts, values = alerts_of_day(lake, journal, day, say), common | _wording(site, say)
            pages[code, True] = render(values, alerts=alerts, feedback=feedback, files_to_delete=files_to_delete)
            pages[code, False] = render(values | _without_customers(site, alerts, feedback))
    store_summary(site, summarise(day, alerts, sectors, gaps, list(failures)))
    return store_editions(site, day, pages)


def _wording(site: Site, say: Language) -> dict[str, object]:
    cost, mark = cost_of_water(site), "" if site.settings.cost else "*"
    return {
        "site": site,
        "say": say,
        "title_of": partial(title_of, say=say),
        "cost": cost,
        "money": lambda amount: say.money(amount, cost.currency) + mark,
        "longest": LONGEST_LIST,
        "most_cards": MOST_CARDS,
        "printed_nights": PRINTED_NIGHTS,
        "in_sight": IN_SIGHT,
        "withheld": 0,
        "is_discreet": False,
    }


def _without_customers(site: Site, alerts: DayAlerts, feedback: list[Note]) -> dict[str, object]:
    shown = alerts.without(site.is_personal)
    return {
        "alerts": shown,
        "withheld": len(alerts.to_act_on) - len(shown.to_act_on),
        "feedback": [note for note in feedback if not site.is_customer(note.name)],
        "files_to_delete": (),
        "is_discreet": has_customers(site),
    }
