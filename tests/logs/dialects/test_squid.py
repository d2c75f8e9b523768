from datetime import timedelta

import pytest

from tests.logs.samples import RECORD, Visit, combined, common, parsed, request, squid


@pytest.mark.parametrize(
    ("result", "peer", "outcome"),
    [
        ("TCP_DENIED/407", "HIER_NONE/-", "challenged"),
        ("TCP_DENIED_ABORTED/401", "HIER_NONE/-", "challenged"),
        ("TCP_DENIED/200", "HIER_NONE/-", "denied"),
        ("NONE_NONE/403", "HIER_NONE/-", "denied"),
        ("TCP_NEGATIVE_HIT/403", "HIER_NONE/-", "allowed"),
        ("TCP_MISS/403", None, "allowed"),
        ("TCP_MISS/401", None, "allowed"),
        ("TCP_MISS_ABORTED/000", None, "failed"),
        ("TCP_MISS/503", "NONE/-", "failed"),
        ("TCP_MISS/503", None, "allowed"),
        ("NONE_NONE/200", "HIER_NONE/-", "allowed"),
    ],
)
def test_outcome_follows_result_status_and_hierarchy(result, peer, outcome):
    assert request(squid(result=result, peer=peer))["outcome"] == outcome


@pytest.mark.parametrize(
    ("peer", "ip"),
    [
        ("TIMEOUT_DIRECT/198.51.100.7", "198.51.100.7"),
        ("ORIGINAL_DST/2001:DB8:0::7", "2001:db8::7"),
        ("PINNED/198.51.100.7", "198.51.100.7"),
        ("FIRSTUP_PARENT/198.51.100.7", None),
        ("DIRECT/www.maps.example", None),
        ("DEFAULT_PARENT/", None),
    ],
)
def test_only_a_direct_connection_gives_the_origins_address(peer, ip):
    assert request(squid(peer=peer))["ip"] == ip


@pytest.mark.parametrize(
    "line", [squid(url="error:invalid-request"), squid(url="/x"), squid(url="*"), squid(result="UDP_MISS/000")]
)
def test_routine_line_is_counted_but_not_rejected(line):
    result = parsed(line)
    assert (result.lines, result.requests.height, result.rejected.height) == (1, 0, 0)


@pytest.mark.parametrize("write", [squid, common, combined])
def test_logged_headers_change_nothing(write):
    assert request(write().rstrip() + ' [Host: a\\r\\nX: "y"\\r\\n] [HTTP/1.1 200 OK\\r\\n]\n') == request(write())


@pytest.mark.parametrize(("user", "expected"), [(None, None), ("asha", "asha")])
def test_url_with_a_space_does_not_spill_into_the_user(user, expected):
    assert request(squid(Visit(user=user, path="/my secret.html?a=b")))["user"] == expected


@pytest.mark.parametrize(("write", "length"), [(squid, 75), (common, 50)])
def test_half_a_line_run_into_the_next_is_rejected_rather_than_mixed_up(write, length):
    assert parsed(write()[:length] + write(Visit(client="10.0.0.2"))).rejected.rows() == [(0, "unrecognised")]


def test_user_agent_cannot_forge_the_result():
    forged = 'x" TCP_MISS:HIER_DIRECT - [08/Sep/2026:09:01:41 +0200] "GET http://b.example/ HTTP/1.1" 200 1 "-" "y'
    found = request(combined(Visit(denied=True, agent=forged)))
    assert (found["host"], found["outcome"]) == (RECORD.host, "denied")


def test_log_survives_a_change_of_format():
    result = parsed(squid() + combined() + common() + squid())
    assert result.requests["referer_host"].to_list() == [None, "search.example", None, None]


def test_stated_format_refuses_the_others():
    assert parsed(squid() + common(), format="common").rejected.rows() == [(0, "other_format")]


def test_redirect_is_a_denial_only_where_the_source_says_so():
    line = squid(result="TCP_REDIRECT/302", peer="HIER_NONE/-")
    stated = ([], "TCP_REDIRECT", "tcp_redirect/302", "TCP_REDIRECT/301")
    outcomes = [request(line, denied_results=codes)["outcome"] for codes in stated]
    assert outcomes == ["allowed", "denied", "denied", "allowed"]


@pytest.mark.parametrize("address", ["10.0.0.9", "198.51.100.9"])
def test_request_answered_by_the_block_page_is_denied_but_the_page_itself_is_not(address):
    text = "".join(squid(Visit(host=host, ip=address)) for host in ("games.example", "block.example", address))
    found = parsed(text + squid(), block_pages=[address, "block.example"]).requests
    assert found.select("outcome", "ip").rows() == [("denied", None), *[("allowed", None)] * 2, ("allowed", RECORD.ip)]


def test_custom_logformat_is_read_as_squid_conf_states_it():
    logformat = (
        'logformat mine %{%Y-%m-%d %H:%M:%S}tl.%03tu|%-15>a|%>p|%Ss/%>Hs %>st %<st %ru "%{Referer}>h" %ssl::>sni'
    )
    line = '2026-09-08 09:01:41.250|10.0.4.36      |50123|TCP_DENIED/403 7 9 203.0.113.5:443 "-" a.example\n'
    found = request(line, logformat=logformat, timezone="Europe/Berlin")
    assert found["time"] == RECORD.time + timedelta(milliseconds=250)
    assert (found["client"], found["host"], found["ip"]) == ("10.0.4.36", "a.example", "203.0.113.5")
    assert (found["uploaded"], found["downloaded"], found["outcome"], found["tunnel"]) == (7, 9, "denied", True)


def test_start_time_is_moved_to_the_end_as_in_every_other_format():
    line = f"{RECORD.time.timestamp() - 2:.3f} 2000 10.0.0.1 http://a.example/\n"
    assert request(line, logformat="%tS %tr %>a %ru")["time"] == RECORD.time


def test_logformat_without_a_hierarchy_code_trusts_the_servers_address():
    assert (
        request("1788850901 10.0.0.1 http://a.example/ 203.0.113.5\n", logformat="%ts %>a %ru %<a")["ip"]
        == "203.0.113.5"
    )
