import pytest

from tests.logs.samples import RECORD, Visit, common, header, parsed, request, squid, w3c, w3c_request


@pytest.mark.parametrize(
    ("url", "host", "ip", "port"),
    [
        ("HTTP://WWW.Maps.Example.:8080/A", "www.maps.example", None, 8080),
        ("https://asha:p@ss@maps.example?x=@y", "maps.example", None, 443),
        ("http://maps.example\\@other.example/", "maps.example", None, 80),
        ("ftp://my_files.example", "my_files.example", None, 21),
        ("http://Bücher.example/", "xn--bcher-kva.example", None, 80),
        ("http://b%C3%BCcher.example/", "xn--bcher-kva.example", None, 80),
        ("http://faß.example/", "xn--fa-hia.example", None, 80),
        ("http://[2001:DB8:0::1]/", None, "2001:db8::1", 80),
        ("[2001:db8::1]:443", None, "2001:db8::1", 443),
        ("http://[::ffff:203.0.113.60]/", None, "203.0.113.60", 80),
        ("http://3405803836/", None, "203.0.113.60", 80),
        ("http://0xcb.0.113.60/", None, "203.0.113.60", 80),
    ],
)
def test_url_gives_a_canonical_destination(url, host, ip, port):
    found = request(squid(url=url, peer="HIER_NONE/-"))
    assert (found["host"], found["ip"], found["port"]) == (host, ip, port)


@pytest.mark.parametrize(
    "host", ["a\x1b[2J.example", "a..example", "a" * 64 + ".example", "a." * 130 + "b", "1.2.3.256"]
)
def test_junk_host_is_dropped_for_the_address_or_else_rejected(host):
    found = request(squid(Visit(host=host)))
    assert (found["host"], found["ip"]) == (None, RECORD.ip)
    assert parsed(squid(Visit(host=host), peer="HIER_NONE/-")).rejected.rows() == [(0, "bad_host")]


def test_internal_addresses_are_no_address_but_their_neighbours_are():
    internal = [
        "10.1.1.1",
        "172.31.0.1",
        "192.168.0.1",
        "127.0.0.1",
        "169.254.1.1",
        "0.0.0.0",
        "::1",
        "fd00::1",
        "fe80::1",
    ]
    public = ["11.1.1.1", "172.32.0.1", "172.160.0.1", "101.1.1.1", "192.0.2.1", "23.1.1.1", "2001:db8::1"]
    found = parsed("".join(squid(Visit(ip=ip)) for ip in internal + public)).requests
    assert found["ip"].to_list() == [None] * len(internal) + public


def test_proxys_public_address_is_no_address_and_its_port_no_port():
    found = request(header() + w3c(r_port=8080), proxy_addresses="203.0.113.48/28")
    assert (found["ip"], found["port"]) == (None, 80)


@pytest.mark.parametrize(
    ("written", "client"),
    [("::FFFF:10.0.0.1", "10.0.0.1"), ("FE80:0::1%eth0", "fe80::1"), ("PC7.school.example", "pc7.school.example")],
)
def test_client_has_one_spelling(written, client):
    assert request(squid(Visit(client=written)))["client"] == client


@pytest.mark.parametrize(
    ("referer", "host"),
    [
        ("https://u:p@Search.example:8443/?q=x", "search.example"),
        ("http://203.0.113.5/", "203.0.113.5"),
        ("http://10.0.0.5/", None),
        ("android-app://com.mail.app/", None),
        ("http://a\x07b/", None),
    ],
)
def test_referer_gives_only_its_host(referer, host):
    assert w3c_request(cs_referred=referer)["referer_host"] == host


def test_text_that_a_terminal_would_obey_is_defused():
    text = header() + w3c(cs_username="a\x1b[2J\u202eÉ", s_operation="G\x07ET", urlcategory="x" * 9000)
    found = request(text.encode().replace("É".encode(), b"\xc9"))
    assert (found["user"], found["method"], len(found["proxy_category"])) == ("a\ufffd[2J\ufffd\ufffd", None, 256)


@pytest.mark.parametrize("figure", [-1, 2**62, 10**30])
def test_absurd_figures_are_unknown_and_the_request_is_kept(figure):
    found = w3c_request(cs_bytes=figure, sc_bytes=figure, time_taken=figure, r_port=figure)
    assert (found["uploaded"], found["downloaded"], found["duration_ms"], found["port"]) == (None, None, None, 80)


@pytest.mark.parametrize("year", [1601, 9999])
def test_absurd_but_valid_time_passes(year):
    assert w3c_request(date=f"{year}-01-01")["time"].year == year


@pytest.mark.parametrize(
    ("path", "mime", "denied", "content"),
    [
        ("/a.cgi", "Text/HTML; charset=utf-8", False, "page"),
        ("/", "image/png", False, "asset"),
        ("/a", "application/x-javascript", False, "asset"),
        ("/a.CSS?v=1", "text/plain", False, "asset"),
        ("/", "audio/mpeg", False, "other"),
        ("/beacon", "-", False, None),
        ("", "-", True, "page"),
        ("/watch?v=a.gif", "text/html", True, "page"),
        ("/v1.2/index.php", "text/html", True, "page"),
        ("/banner.gif", "text/html", True, "asset"),
        ("/update.exe", "text/html", True, "other"),
    ],
)
def test_content_goes_by_the_type_only_if_it_was_served(path, mime, denied, content):
    assert w3c_request(Visit(path=path, denied=denied), cs_mime_type=mime)["content"] == content


def test_format_without_types_goes_by_the_url_and_a_tunnel_has_no_content():
    visits = [Visit(host="site.js"), Visit(path="/a.js"), Visit(path="/a.zip"), Visit(tunnel=True)]
    assert parsed("".join(map(common, visits))).requests["content"].to_list() == ["page", "asset", "other", None]


@pytest.mark.parametrize(
    ("agent", "browser"),
    [
        ("Mozilla/4.0 (compatible; MSIE 6.0; Windows NT 5.0)", True),
        ("Mozilla/4.0 (compatible; MSIE 6.0; MS Web Services Client Protocol 4.0)", False),
        ("curl/8.5.0", False),
        ("-", None),
    ],
)
def test_browser_is_told_from_a_program(agent, browser):
    assert w3c_request(c_agent=agent)["browser"] is browser
