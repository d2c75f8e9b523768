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
        ("TCP_MISS/503", None, "failed"),
        ("TCP_MISS/409", "HIER_NONE/-", "failed"),
        ("TCP_MISS/403", "FIRSTUP_PARENT/10.0.0.2", "failed"),
        ("TCP_MISS/407", "FIRSTUP_PARENT/10.0.0.2", "challenged"),
        ("TCP_MISS/302", None, "allowed"),
        ("NONE_NONE/200", "HIER_NONE/-", "denied"),
        ("TAG_NONE/302", "HIER_NONE/-", "denied"),
        ("TCP_DENIED_REPLY/403", None, "denied"),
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


def test_redirect_is_a_denial_unless_the_source_names_other_redirects():
    line = squid(result="TCP_REDIRECT/302", peer="HIER_NONE/-")
    stated = ([], "TCP_REDIRECT", "tcp_redirect/302", "TCP_REDIRECT/301")
    outcomes = [request(line, denied_results=codes)["outcome"] for codes in stated]
    assert outcomes == ["denied", "denied", "denied", "failed"]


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


def tunnel(result, size, peer="HIER_NONE/-", to="a.example:443", more=""):
    return f"1788850901.204 6 10.0.0.1 {result} {size} CONNECT {to} - {peer} - {more}\n"


@pytest.mark.parametrize(
    ("line", "outcome"),
    [
        (tunnel("NONE_NONE/200", 0), "failed"),
        (tunnel("TAG_NONE/200", 0, "HIER_DIRECT/203.0.113.9"), "failed"),
        (tunnel("NONE/000", 0), "failed"),
        (tunnel("NONE_NONE/200", 211), "denied"),
        (tunnel("TCP_TUNNEL/500", 2173, "HIER_DIRECT/203.0.113.9"), "allowed"),
        (tunnel("TCP_TUNNEL/503", 0, "HIER_DIRECT/203.0.113.9"), "failed"),
        (tunnel("NONE_NONE/503", 3400, "HIER_DIRECT/203.0.113.9"), "failed"),
        (tunnel("TCP_TUNNEL/403", 0, "FIRSTUP_PARENT/10.0.0.2"), "denied"),
        (tunnel("TCP_TUNNEL/302", 0, "FIRSTUP_PARENT/10.0.0.2"), "denied"),
        (tunnel("NONE_NONE/000", 0, to="203.0.113.9:443", more="a.example terminate"), "denied"),
        (tunnel("NONE_NONE/000", 0, to="203.0.113.9:443", more='mode=terminate sni="a.example"'), "denied"),
        (tunnel("NONE_NONE/000", 0, to="203.0.113.9:443", more="a.example peek"), "failed"),
        (tunnel("NONE_NONE/500", 0, to="http:443", more="a.example splice"), "denied"),
    ],
)
def test_tunnel_got_through_only_if_it_carried_bytes_of_the_site(line, outcome):
    found = request(line)
    assert (found["host"], found["outcome"]) == ("a.example", outcome)


@pytest.mark.parametrize(
    "line", [tunnel("NONE_NONE/000", 0, to="203.0.113.9:443"), tunnel("NONE_NONE/200", 0, more="a.example splice")]
)
def test_handshake_that_later_lines_will_explain_is_no_request(line):
    result = parsed(line)
    assert (result.lines, result.requests.height, result.rejected.height) == (1, 0, 0)


def test_sni_of_a_tunnel_to_a_block_page_is_no_visit():
    line = tunnel("TCP_TUNNEL/200", 900, "HIER_DIRECT/10.0.0.9", "10.0.0.9:443", "a.example splice")
    assert request(line)["host"] is None
    found = request(line, block_pages=["10.0.0.9"])
    assert (found["host"], found["outcome"]) == ("a.example", "denied")


def test_user_agent_cannot_pass_for_a_bump_mode():
    assert request(squid().rstrip() + ' "x b.example terminate y"\n')["outcome"] == "allowed"


@pytest.mark.parametrize(("sent_to", "outcome"), [("safe.a.example", "allowed"), ("blocked.school.example", "denied")])
def test_rewrite_is_a_refusal_if_it_leaves_the_site(sent_to, outcome):
    found = request(f"1788850901 10.0.0.1 www.a.example http://{sent_to}/\n", logformat="%ts %>a %>rd %ru")
    assert (found["host"], found["outcome"]) == ("www.a.example", outcome)


@pytest.mark.parametrize(("url", "host"), [("http://a.example/", "a.example"), ("/", "forged.example")])
def test_host_header_serves_only_where_the_url_has_no_host(url, host):
    found = request(f"1788850901 10.0.0.1 {url} forged.example:80\n", logformat="%ts %>a %ru %{Host}>h")
    assert (found["host"], found["outcome"]) == (host, "allowed")


@pytest.mark.parametrize(
    ("logformat", "columns", "client"),
    [
        ("%{X-Forwarded-For}>h", "10.0.0.7, 10.0.0.2", "10.0.0.7"),
        ("%>a %{X-Forwarded-For}>h", "127.0.0.1 10.0.0.7", "10.0.0.7"),
        ("%>a %{X-Forwarded-For}>h", "10.0.0.8 10.0.0.7", "10.0.0.8"),
        ("%>a %un", "- ines", "user:ines"),
        ("%>a %un", "- 10.0.0.7", "10.0.0.7"),
        ("%un", "ines", "user:ines"),
    ],
)
def test_client_is_found_behind_a_filter(logformat, columns, client):
    found = request(f"1788850901 {columns} http://a.example/\n", logformat=f"%ts {logformat} %ru")
    assert found["client"] == client


@pytest.mark.parametrize(
    ("logformat", "line"),
    [
        ("%tl %{User-Agent}>h|%>a %ru", "08/Sep/2026:09:01:41 +0200 Mozilla/5.0 (X11)|10.0.0.1 http://a.example/"),
        ("<%ts> %>a:%>p %ru", "<1788850901> 10.0.0.1:50123 http://a.example/"),
        ("%ts|%ru|%-12>a|%5>p", "1788850901|http://a.example/a|b|10.0.0.1    |   80"),
        ("%ts\\t%{User-Agent}>h\\t%>a\\t%ru", "1788850901\tMozilla/5.0 (X11)\t10.0.0.1\thttp://a.example/"),
    ],
)
def test_separator_within_a_value_does_not_end_it(logformat, line):
    found = request(f"{line}\n", logformat=logformat)
    assert (found["time"], found["client"], found["host"]) == (RECORD.time, "10.0.0.1", "a.example")
