import ipaddress
import re
from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from proxywatch.logs.dialects import isa_fields
from proxywatch.logs.options import LogOptions
from proxywatch.logs.parse import parse
from proxywatch.logs.rejections import REASONS
from proxywatch.logs.request import REQUEST
from tests.logs.samples import TMG, Visit, combined, common, header, isa_native, parsed, squid, through_syslog, w3c


def seeded(examples):
    return settings(max_examples=examples, derandomize=True, deadline=None, database=None)


def words(alphabet, longest=8):
    return st.text(alphabet, min_size=1, max_size=longest)


hosts = st.builds("{}.{}.example".format, words("abc019-_"), words("xyz"))
visits = st.builds(
    Visit,
    time=st.integers(10**9, 2 * 10**9).map(lambda seconds: datetime.fromtimestamp(seconds, UTC)),
    client=(st.ip_addresses(v=4) | st.ip_addresses(network="2001:db8::/32")).map(str),
    user=st.none() | st.lists(words("abÉ李\\%'\"."), min_size=1, max_size=3).map(" ".join),
    host=hosts,
    ip=(st.ip_addresses(network="64.0.0.0/4") | st.ip_addresses(network="2a00::/12")).map(str),
    port=st.integers(1, 65_535),
    tunnel=st.booleans(),
    denied=st.booleans(),
    path=words('a/?#@:"%,é', 12).map("/secret{}".format),
    agent=words('a ,"(;', 12).map("Mozilla/5.0 {} Gecko".format),
    referer_host=hosts,
    uploaded=st.integers(0, 2**36),
    downloaded=st.integers(0, 2**36),
    duration_ms=st.integers(0, 10**8),
)

EVERYWHERE = ["time", "client", "user", "host", "port", "method", "tunnel", "downloaded"]
IN_ISA = ["ip", "uploaded", "duration_ms"]
DIALECTS = {
    "paper": (lambda visit: w3c(visit, isa_fields.PAPER), IN_ISA),
    "isa-native": (lambda visit: isa_native(visit, zone="Asia/Kolkata"), [*IN_ISA, "referer_host"]),
    "squid": (squid, ["ip", "duration_ms"]),
    "common": (common, []),
    "combined": (combined, ["referer_host"]),
}


def assert_parses_back(text, written, more_columns):
    found = parsed(text, timezone="Asia/Kolkata").requests
    columns = EVERYWHERE + more_columns
    assert found.select(columns).rows() == [tuple(getattr(visit, name) for name in columns) for visit in written]
    assert found["outcome"].to_list() == ["denied" if visit.denied else "allowed" for visit in written]
    assert "secret" not in found.write_csv()


@pytest.mark.parametrize("dialect", DIALECTS)
@seeded(20)
@given(st.lists(visits, min_size=1, max_size=5), st.sampled_from([str, through_syslog]))
def test_requests_written_in_a_dialect_parse_back_equal(dialect, written, carry):
    write, columns = DIALECTS[dialect]
    if dialect == "squid":  # a name with spaces is kept whole only after a URL that has plainly ended
        written = [replace(visit, path="/secret.html") if " " in (visit.user or "") else visit for visit in written]
    assert_parses_back(carry("".join(map(write, written))), written, columns)


@seeded(25)
@given(st.lists(visits, min_size=1, max_size=3), st.permutations(TMG), st.sets(st.sampled_from(TMG[21:-2])))
def test_w3c_parses_back_in_any_choice_and_order_of_fields(written, order, left_out):
    sizes = iter(["cs-bytes", "sc-bytes"])
    names = [next(sizes) if "bytes" in name else name for name in order if name not in left_out - {"sc-status"}]
    assert_parses_back(header(names) + "".join(w3c(visit, names) for visit in written), written, IN_ISA)


LINES = [
    line.encode()
    for line in (
        *(write(Visit()) for write, _ in DIALECTS.values()),
        *[header(), w3c()] * 2,
        header(isa_fields.PAPER),
        through_syslog(header()),
        w3c(date="2.26-09-08"),
        "#Date: 2026-09-08 00:00:00\n",
        "#Fields: date\ttime\tsource-ip\n",
        "\n",
    )
]
SPLINTERS = [
    b"\t",
    b" ",
    b", ",
    b"\r",
    b"\n",
    b"\0",
    b"\xff",
    b"\x1b",
    b"%1b",
    b":",
    b"@",
    b"[",
    b"-",
    b"9" * 20,
    b"60",
]


@st.composite
def damaged_lines(draw):
    line = draw(st.sampled_from(LINES))
    start = draw(st.sampled_from(range(len(line))))
    end = start + draw(st.integers(0, 4))
    return line[:start] + draw(st.sampled_from(SPLINTERS) | st.binary(max_size=4)) + line[end:-1] + b"\n"


logs = st.lists(
    st.sampled_from(LINES) | damaged_lines() | st.binary(max_size=30).map(lambda junk: junk + b"\n"), max_size=10
).map(b"".join)


def everything(result):
    return result.requests.rows(), result.rejected.rows(), result.lines, result.context, result.format, result.skipped


@seeded(60)
@given(logs, st.lists(st.integers(0, 10), min_size=1, max_size=3))
def test_result_does_not_depend_on_where_the_bytes_are_cut(data, cuts):
    lines = re.findall(rb"[^\n]*\n", data)
    rest, context = parse(data, "", LogOptions()), ""
    for start, end in pairwise([0, *sorted(cuts), 100]):
        piece = parse(b"".join(lines[start:end]), context, LogOptions())
        head, rest = rest.split(end - start)
        assert everything(head) == everything(piece)
        context = piece.context


@seeded(80)
@given(st.sampled_from([b"", header().encode()]), logs, st.sampled_from(["UTC", "Europe/Berlin"]))
def test_no_bytes_crash_the_parser_or_leave_junk(start, data, timezone):
    result = parse(start + data, "", LogOptions(timezone=timezone))
    found = result.requests
    assert found.schema == REQUEST
    assert set(result.rejected["reason"]) <= set(REASONS)
    assert found.height + result.rejected.height <= result.lines
    assert found.select(pl.col("client", "time", "outcome", "tunnel").null_count()).row(0) == (0, 0, 0, 0)
    for row in found.to_dicts():
        assert all(value.isprintable() for value in row.values() if isinstance(value, str))
        names = [row["host"], row["referer_host"], None if row["client"] == f"user:{row['user']}" else row["client"]]
        assert all(re.fullmatch(r"[a-z0-9_.:-]{1,253}", name or "-") for name in names)
        assert row["ip"] is None or str(ipaddress.ip_address(row["ip"])) == row["ip"]
