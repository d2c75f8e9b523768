import pytest

from proxywatch.logs.dialects.squid import NATIVE_FORMAT
from tests.logs.samples import Visit, notes_on, squid

FIRST_LINE = "1788850901.204 6 10.0.0.1 NONE_NONE/000 0 CONNECT 203.0.113.9:443 - HIER_NONE/- -"
RECOMMENDS = "logformat proxywatch %ts"


def appended(columns):
    return f"{squid().rstrip()} {columns}\n"


@pytest.mark.parametrize(
    ("log", "options", "note"),
    [
        (f"{FIRST_LINE}\n", {}, "Squid intercepts"),
        (f"{FIRST_LINE} a.example\n", {"logformat": f"{NATIVE_FORMAT} %ssl::>sni"}, "Squid intercepts"),
        (appended('400 "-" "a browser"'), {}, "3 columns after Squid's native ones left unread"),
        (appended("a.example splice 50123"), {}, "1 column after"),
        (squid(), {"block_pages": ["10.0.0.9"]}, "after a rewrite %ru shows the block page"),
    ],
)
def test_log_that_hides_something_gets_the_format_that_mends_it(tmp_path, log, options, note):
    report = notes_on(tmp_path, log, **options)
    assert note in report
    assert RECOMMENDS in report


@pytest.mark.parametrize(
    "log",
    [
        squid() + squid(Visit(tunnel=True)),
        appended("[Host: a\\r\\n] [HTTP/1.1 200 OK\\r\\n]"),
        f"{FIRST_LINE} a.example terminate\n" + appended("- -"),
    ],
)
def test_log_that_hides_nothing_gets_no_such_advice(tmp_path, log):
    assert RECOMMENDS not in notes_on(tmp_path, log)


def test_unread_codes_of_a_stated_format_are_listed(tmp_path):
    report = notes_on(tmp_path, appended("50123 -"), logformat=f"{NATIVE_FORMAT} %>p %{{Cookie}}>h")
    assert "left unread: %>p %{Cookie}>h" in report
