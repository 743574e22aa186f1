"""Posts a day's report to those who receive it."""

import logging
from dataclasses import replace
from datetime import date, timedelta

from waves import clock
from waves.delivery.notices import Attachment, Entry, Notice
from waves.delivery.outbox import Outbox
from waves.delivery.readers import Reader, readers_of
from waves.delivery.wording import MOST_ENTRIES, entry_of, fields_of, footer_of, listed
from waves.errors import InputError
from waves.report import NoPrinter, report_days, report_page, report_pdf, report_summary
from waves.report.summary import Line, Summary
from waves.results import LOSSES
from waves.serving.cost import cost_of_water, cost_per_day
from waves.site import Site
from waves.timeline import MINUTE, ONE_DAY

log = logging.getLogger(__name__)

_STILL_NEWS = timedelta(days=2)
_LEFT_TO_THE_RUN = 5 * MINUTE


def is_recent(site: Site, day: date) -> bool:
    """Yesterday, or the day before, whose run may have ended past midnight. A day that is not over is not."""
    today = site.calendar.day_of(clock.now())
    return today - _STILL_NEWS <= day < today


def is_news(site: Site, day: date) -> bool:
    """Whether a run sends this day's report by itself."""
    return day == next((each for each in report_days(site) if is_recent(site, each)), None)


def post_forgotten_report(outbox: Outbox, site: Site) -> None:
    """That of a run that was killed after it wrote the report, and before it posted it."""
    day = site.calendar.day_of(clock.now()) - ONE_DAY
    if any(not outbox.state_of(reader.key("report", day)) for reader in readers_of(site, "report")):
        summary = report_summary(site, day)
        if summary and site.calendar.span(day).end <= summary.written_at <= clock.now() - _LEFT_TO_THE_RUN:
            post_report(outbox, site, day)


def post_report(outbox: Outbox, site: Site, day: date) -> list[int]:
    """To each who has not had it. Return the messages' numbers."""
    if (summary := report_summary(site, day, refuse_newer=True)) is None:
        raise InputError(f"{day} has no report to send. Make it with waves run --day {day}.")
    if summary.written_at < site.calendar.span(day).end:
        raise InputError(f"the report of {day} was made before the day was over, and would take the morning's place.")
    numbers = []
    for reader in readers_of(site, "report"):
        if not outbox.state_of(key := reader.key("report", day)):
            notice = _notice(reader, summary)
            notice = _with_report(notice, reader, day) if reader.wishes.email else notice
            with outbox.transaction():
                numbers.append(reader.post(outbox, "report", [key], notice))
    return list(filter(None, numbers))


def _notice(reader: Reader, summary: Summary) -> Notice:
    site, say = reader.site, reader.say
    lines = [line for line in summary.alerts if reader.wants(line.alert)]
    cautions = _cautions(reader, summary)
    headline, tone = _headline(reader, summary, lines, cautions)
    paragraphs = _losses(reader, lines) if summary.has_data else [say("no_data_alerts" if lines else "no_data_detail")]
    if len(lines) > MOST_ENTRIES:
        paragraphs.append(say("delivery_first_of", n=MOST_ENTRIES))
    if others := len(summary.alerts) - len(lines):
        paragraphs.append(say("delivery_others", n=others))
    return Notice(
        "report.ready",
        say.code,
        say("delivery_report_subject", site=site.name, day=say.short_day(summary.day), headline=headline),
        f"{site.name} · {say('title')} · {say.long_day(summary.day)}",
        headline,
        tone,
        paragraphs,
        [_entry(reader, line) for line in lines[:MOST_ENTRIES]],
        cautions,
        Entry(say("delivery_open_console"), reader.url()),
        [*filter(None, [site.settings.notice]), *footer_of(reader, [line.alert for line in lines])],
        data={
            "site": site.name,
            "day": summary.day,
            "url": reader.url("reports", summary.day),
            "alerts": [_fields(reader, line) for line in lines],
            "has_data": summary.has_data,
            "cautions": cautions,
        },
    )


def _entry(reader: Reader, line: Line) -> Entry:
    context = [
        Entry(f"{each.title} ({each.source}, {reader.say.time(each.at)})", each.link or "") for each in line.context
    ]
    return replace(entry_of(reader, line.id, line.alert, line.pipe, _marks(reader, line)), related=context)


def _fields(reader: Reader, line: Line) -> dict[str, object]:
    fields = fields_of(reader, line.id, line.alert, line.pipe, line.verdict)
    context = [vars(each) | {"at": reader.say.iso(each.at)} for each in line.context]
    return fields | {"context": context} if context else fields


def _headline(reader: Reader, summary: Summary, lines: list[Line], cautions: list[str]) -> tuple[str, str]:
    say = reader.say
    if lines:
        return say("need_action", n=len(lines)), "alarm"
    if not summary.has_data:
        return say("no_data"), "caution"
    if cautions:
        return say("no_alert_partial"), "caution"
    return say("delivery_none_of_yours" if summary.alerts else "no_alert"), "calm"


def _losses(reader: Reader, lines: list[Line]) -> list[str]:
    site, say = reader.site, reader.say
    flow = sum(line.alert.flow_m3h or 0 for line in lines if line.alert.kind in LOSSES)
    cost = say.money(sum(cost_per_day(site, line.alert) or 0 for line in lines), cost_of_water(site).currency)
    return [say("losing", flow=say.number(flow), volume=say.number(24 * flow, 0), cost=cost)] if flow else []


def _marks(reader: Reader, line: Line) -> list[str]:
    standing = line.status if line.status != "open" else "new" if line.is_new else None
    return [reader.say(key) for key in (standing, line.verdict == "provisional" and "live_badge") if key]


def _cautions(reader: Reader, summary: Summary) -> list[str]:
    """Why silence may not be health."""
    say = reader.say
    counts = {
        "awaited": summary.awaited,
        "files_set_aside": summary.files_set_aside,
        "unjudged_count": summary.unjudged,
    }
    names = {"rules_failed": summary.failed_rules}
    if summary.has_data:
        names |= {key: list(filter(reader.watches_sector, sectors)) for key, sectors in summary.doubts.items()}
        names["silent"] = list(filter(reader.watches_sensor, summary.silent))
    else:
        del counts["awaited"]
    until = say.long_day(summary.learnt_on) if summary.learnt_on else ""
    return [
        *(say(key, n=len(some), names=listed(some, say), until=until) for key, some in names.items() if some),
        *(say(key, n=count) for key, count in counts.items() if count),
    ]


def _with_report(notice: Notice, reader: Reader, day: date) -> Notice:
    page = report_page(reader.site, day, customers=reader.wishes.customers, language=reader.say.code)
    if page is None:
        return notice
    try:
        return replace(notice, attachment=Attachment(f"waves-{day}.pdf", "application/pdf", report_pdf(page)))
    except Exception as error:
        # Whatever stops the printer, the report must go.
        log.warning("The report is attached as HTML: %s", error, exc_info=not isinstance(error, NoPrinter | OSError))
    attachment = Attachment(f"waves-{day}.html", "text/html", page.read_bytes())
    return replace(notice, attachment=attachment, footer=[reader.say("delivery_no_pdf"), *notice.footer])
