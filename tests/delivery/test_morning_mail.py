import io
import shutil
import sys
from datetime import date

import pypdf
import pytest

import waves
from tests.receivers import attachment, recipient, text
from tests.sites import TOWN, deliver, make_site, run, text_of, town_flows
from waves.delivery.sending import send_morning
from waves.delivery.state import delivery_state
from waves.morning import rewrite_report
from waves.report import pdf, report_page
from waves.schedule import Morning
from waves.timeline import HOUR, MINUTE

DAY = date(2024, 1, 20)
SITE = TOWN.replace("\n\n[sectors]", '\nC7 = { measures = "volume", unit = "m3", customer = true }\n\n[sectors]')
SITE += '[schedule]\nengine = "duckdb"\n'


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    """North bursts on the last day, and a customer's tap has been running for a week."""
    folder = make_site(tmp_path_factory.mktemp("town"), SITE + recipient("http://127.0.0.1/", language="fr"))
    table = town_flows(burst="2024-01-20 01:00")
    table["C7"] = 0.03 * (table.index.hour > 6) + 0.05 * (table.index >= "2024-01-14")
    table["Dupont"] = 1.0
    deliver(folder, table)
    run(folder, "2024-01-20")
    return folder


@pytest.fixture
def town(done, tmp_path, box, it_is):
    it_is("2024-01-21 07:00")

    def make(*recipients):
        folder = shutil.copytree(done, tmp_path / "town", dirs_exist_ok=True)
        return waves.load_site(make_site(folder, SITE + box.settings + "".join(recipients)))

    return make


def pdf_text(mail):
    pages = pypdf.PdfReader(io.BytesIO(attachment(mail).get_content())).pages
    return " ".join(" ".join(page.extract_text() for page in pages).split())


def test_the_shared_copy_holds_nothing_of_customers(done):
    site = waves.load_site(done)
    whole, shared = (text_of(report_page(site, DAY, customers=each)) for each in (True, False))
    assert "Customer leak at customer/" in whole and "Dupont" in whole
    assert "Burst in sector North" in shared and "1 alert on a customer’s meter is left out" in shared
    assert not any(word in report_page(site, DAY).read_text() for word in ("customer/", "Dupont", "C7"))
    assert "Casse dans le secteur North" in text_of(report_page(site, DAY, language="fr"))
    assert report_page(site, date(2024, 1, 19)) is None


def test_each_gets_their_part_of_the_report_once_from_the_command_and_the_scheduler(town, box):
    site = town(
        recipient("duty@example.org"),
        recipient("south@example.org", sectors="South", language="fr"),
        recipient("meters@example.org", customers=True, kinds=["customer_leak"]),
        recipient("engineer@example.org", receives="late"),
    )
    run(site.folder, "2024-01-20")
    Morning(site, DAY).report()

    (urgent, duty), (south,), (meters,) = (box.to(f"{name}@example.org") for name in ("duty", "south", "meters"))
    assert len(box.received) == 4
    assert urgent["Subject"].startswith("[Town] Urgent: Burst in sector North, ")
    assert duty["Subject"] == "[Town] 20 Jan: 1 alert needs action"
    assert "* Burst in sector North (" in text(duty) and "/alerts/A-" in text(duty, "html")
    assert "Burst in sector North" in pdf_text(duty)
    assert "customer/" not in text(duty) + text(duty, "html") + pdf_text(duty)
    assert "North" not in text(south) and "2 autres alertes" in text(south) and "Débits de nuit" in pdf_text(south)
    assert "Customer leak at customer/" in text(meters) and "customer/" in pdf_text(meters)
    assert "Burst" not in text(meters)


@pytest.mark.parametrize("now", ["2024-01-20 15:00", "2024-01-23 07:00"], ids=["not over", "history"])
def test_a_day_that_is_not_this_mornings_tells_nobody(town, box, it_is, now):
    it_is(now)
    send_morning(town(recipient("duty@example.org", receives="report")), DAY)
    assert not box.received


def test_history_raises_nothing_urgent_and_its_report_is_sent_on_demand(town, box, it_is, cli, no_pango):
    it_is("2024-03-01 07:00")
    send_morning(site := town(recipient("duty@example.org")), DAY)
    cli("outbox", "report", site.folder)
    assert "still owed" in cli("outbox", "report", site.folder, "--day", DAY).err
    assert "has no report" in cli("outbox", "report", site.folder, "--day", "2024-01-19", code=2).err
    (mail,) = box.received
    assert attachment(mail).get_filename() == "waves-2024-01-20.html" and "could not make a PDF" in text(mail)


@pytest.fixture
def no_pango(monkeypatch):
    monkeypatch.setitem(sys.modules, "weasyprint", None)
    pdf.printer.cache_clear()


def test_days_that_are_caught_up_on_tell_nobody(town, box, it_is, no_pango):
    site = town(recipient("duty@example.org"))
    deliver(site.folder, town_flows(last="2024-01-21", burst="2024-01-20 01:00")["2024-01-21":], "next.csv")
    it_is("2024-01-22 07:00")
    run(site.folder, "2024-01-21")
    send_morning(site, DAY)
    assert [mail["Subject"][:14] for mail in box.received] == ["[Town] 21 Jan:"]


def test_a_server_that_is_down_fails_no_run_and_gets_the_report_later(town, box, later, cli, no_pango):
    site = town(recipient("duty@example.org", receives="report"))
    box.stop()
    assert Morning(site, DAY).report().exists()
    assert (state := delivery_state(site)).pending == 1 and "cannot be reached" in state.error
    box.start()
    later(MINUTE)
    cli("outbox", "send", site.folder)
    assert len(box.received) == 1 and (delivery_state(site).pending, delivery_state(site).sent) == (0, 1)


def test_a_report_whose_run_was_killed_before_posting_it_goes_all_the_same(town, box, later, cli, no_pango):
    site = town(recipient("duty@example.org", receives=["report", "late"]))
    rewrite_report(site)
    later(3 * HOUR)
    cli("outbox", "send", site.folder)
    assert [mail["Subject"] for mail in box.received] == ["[Town] 20 Jan: 1 alert needs action"]


def test_a_damaged_outbox_fails_no_run(town, caplog):
    site = town(recipient("duty@example.org"))
    (site.var / "outbox.sqlite").write_text("not a database" * 100)
    send_morning(site, DAY)
    assert "outbox.sqlite cannot be opened" in caplog.text
