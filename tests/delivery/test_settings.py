import pytest

import waves
from tests.manual import examples
from tests.receivers import recipient
from tests.sites import TOWN, make_site

MAIL = '[mail]\nhost = "localhost"\nfrom = "waves@example.org"\n'
DUTY = "duty@example.org"


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        (recipient(DUTY), "no mail server is named"),
        ('[mail]\nfrom = "waves@example.org"', "mail.host: this key is required"),
        (MAIL + 'password = "hunter"', "WAVES_MAIL_PASSWORD"),
        (MAIL.replace("localhost", "localhost:25"), "The port has its own key"),
        (MAIL.replace("localhost", "smtp.invalid") + 'user = "a"\nsecurity = "none"', "in the clear"),
        (MAIL + recipient(DUTY) + recipient(DUTY.upper()), "listed twice"),
        (MAIL + recipient(f"{DUTY}\r\nBcc: {DUTY}"), "not an e-mail address"),
        (MAIL + recipient(f"{DUTY}, crew@example.org"), "not an e-mail address"),
        (MAIL + recipient(DUTY, sectors=["Nort"]), 'Did you mean "North"?'),
        (MAIL + recipient(DUTY, sectors=[]), "the list is empty"),
        (MAIL + recipient(DUTY, kinds="bursts"), "must be 'burst'"),
        (MAIL + recipient(DUTY, recieves="late"), 'Did you mean "receives"?'),
        (MAIL + recipient(DUTY, kinds="customer_leak"), "customers = true"),
        (MAIL + recipient(DUTY, kinds="leak", receives="urgent"), "nothing would be sent"),
        (MAIL + recipient(DUTY, webhook="http://127.0.0.1/"), "either email or webhook"),
        (recipient("http://a:hunter@127.0.0.1/"), "no user or password"),
        (recipient("ftp://127.0.0.1/"), "https://host/path"),
        (recipient("http://127.0.0.1/", secret="hunter"), "WAVES_WEBHOOK_SECRET"),
    ],
)
def test_a_mistake_is_told_with_its_line_and_no_secret(tmp_path, cli, settings, said):
    told = cli("check", make_site(tmp_path, TOWN + settings), code=2).err
    assert said in told and "site.toml, line " in told and "hunter" not in told


def test_the_manuals_settings(tmp_path):
    site = waves.load_site(make_site(tmp_path, TOWN + examples("docs/delivery.md", "toml")[0]))
    assert site.settings.mail.address == ("smtp.example.org", 587) and len(site.settings.recipients) == 4
