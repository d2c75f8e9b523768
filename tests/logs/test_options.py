import subprocess
import sys

import pytest
from pydantic import ValidationError

from proxywatch.logs.options import LogOptions


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "apache"}, "'isa-native'"),
        ({"timezone": "+0530"}, "such as UTC, Europe/Berlin"),
        ({"timezone": "Europe"}, "such as UTC"),
        ({"timezone": "../etc"}, "such as UTC"),
        ({"timezone": "localtime"}, "such as UTC"),
        ({"fields": "date time cs-uri"}, "with c-ip"),
        ({"fields": "%ts %>a %ru"}, "goes under logformat"),
        ({"logformat": "%ts %ru"}, "the client"),
        ({"logformat": "%ts %>a %ru %"}, "position 13"),
        ({"logformat": "%{%H:%M}tl %>a %ru"}, "its year"),
        ({"logformat": "%{%F %T %U}tl %>a %ru"}, "not %U"),
        ({"format": "w3c", "logformat": "%ts %>a %ru"}, "goes with format squid"),
        ({"format": "squid", "fields": "c-ip date time cs-uri"}, "describes a W3C log"),
        ({"proxy_addresses": ["proxy.example"]}, "an address or a range"),
        ({"block_pages": "http://10.0.0.9/blocked"}, "not a URL"),
        ({"denied_results": "302"}, "such as TCP_REDIRECT"),
    ],
)
def test_bad_option_says_what_was_expected(options, message):
    with pytest.raises(ValidationError, match=message):
        LogOptions(**options)


@pytest.mark.parametrize(
    "written",
    [
        "#Fields: c-ip\tGMT Time\tcs-uri",
        "c-ip, GMT Time, cs-uri",
        "c-ip gmt time CS-URI",
        ["c-ip", "GMT Time", "cs-uri"],
    ],
)
def test_fields_may_be_pasted_or_listed(written):
    assert LogOptions(fields=written).fields == ("c-ip", "gmt time", "cs-uri")


def test_reading_options_does_not_load_polars():
    code = "import sys, proxywatch.logs.options; sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
