"""The recipes of docs/squid.md, against the real Squid with squidGuard, and the real e2guardian."""

import re
import shutil
import subprocess
from collections import defaultdict
from functools import partial
from pathlib import Path

import pytest

from proxywatch.logs.dialects.squid import NATIVE_FORMAT, RECOMMENDED_FORMAT
from tests.logs.samples import notes_on, parsed
from tests.support.deployment import eventually
from tests.support.programs import needs
from tests.support.squid import BLOCK_PAGE, needs_ssl_bump, squid_in_a_folder

MANUAL = (Path(__file__).parents[2] / "docs" / "squid.md").read_text()
with_squid = needs_ssl_bump("squidGuard", "cc")

SERVED = {"spliced", "bumped"}
REFUSED = {"terminated", "denied", "bumpdeny", "redirected", "icap", "icap200", "parent"}
REWRITTEN = {"rewritten", "rewritten-splice"}
HOSTS = [f"{fate}.example" for fate in sorted(SERVED | REFUSED | REWRITTEN)]

FORMATS = {
    "recommended": re.search("^logformat proxywatch (.*)", MANUAL, re.MULTILINE)[1],
    "no-openssl": re.sub(r"%ssl::\S+", "-", RECOMMENDED_FORMAT),
    "appended": f"{NATIVE_FORMAT} %ssl::>sni %ssl::bump_mode",
    "original": NATIVE_FORMAT.replace("%ru", "%>ru"),
    "both-urls": NATIVE_FORMAT.replace("%ru", "%>ru %ru"),
    "opnsense": '%>a %[ui %>eui %[un [%tl] "%rm %ru HTTP/%rv" %>Hs %<st "%{Referer}>h" "%{User-Agent}>h" %Ss:%Sh',
}
_REST = "%Ss/%03>Hs %Sh/%<a %<st %rm %ru"
OWN_FORMATS = {
    "manual": re.search("logformat: '(.*)'", MANUAL)[1],
    "padded": f"%ts.%06tu %6.3tr %-15>a {_REST}",
    "micro": f"%ts.%.6tu %trms %>a {_REST}",
    "two-codes": f"%{{%Y-%m-%d}}tg %{{%H:%M:%S}}tg %>a {_REST}",
    "epoch": f"%{{%s}}tl %>a %{{X-Forwarded-For}}>h {_REST}",
    "c-locale": f"[%{{%c}}tg] %>a %/un %>eui %>la:%>lp %<pt %<tt %dt %sn %st {_REST}",
    "usual": f"%tg %>a %err_code/%err_detail {_REST} %ssl::>cert_subject",
    "started": f"%tS %tr %http::>rm %>a {_REST}",
    "json": '{"at":"%{%FT%T%z}tg","ip":"%>a","url":"%ru","user":"%un","verb":"%rm","size": %<st,"status": %>Hs,'
    '"result":"%Ss","via":"%Sh"}',
}

_GUARD = """\
dbhome {folder}
logdir {folder}
dest redirected {{
    domainlist redirected
    redirect 302:{page}
}}
dest rewritten {{
    domainlist rewritten
    redirect {page}
}}
acl {{
    default {{
        pass !redirected !rewritten all
    }}
}}
"""
_RULES = """\
url_rewrite_program {squidguard} -c {guard}
url_rewrite_children 1 startup=1
url_rewrite_extras "%>a/- - %>rm"
acl first at_step SslBump1
acl spliced ssl::server_name spliced.example parent.example rewritten-splice.example
acl terminated ssl::server_name terminated.example
ssl_bump peek first
ssl_bump terminate terminated
ssl_bump splice spliced
ssl_bump bump all
acl tunnel method CONNECT
acl denied dstdomain -n denied.example
acl bumpdeny dstdomain -n bumpdeny.example
http_access deny denied
http_access deny bumpdeny !tunnel
acl icap dstdomain -n icap.example icap200.example
icap_enable on
icap_service filter reqmod_precache icap://127.0.0.1:{refuser}/
adaptation_access filter allow icap
acl parent dstdomain -n parent.example
cache_peer 127.0.0.1 parent {refuser} 0 no-query no-digest no-netdb-exchange name=upstream
cache_peer_access upstream allow parent
cache_peer_access upstream deny all
never_direct allow parent
# Or Squid would look up the scheme that squidGuard gives as a tunnel's host.
acl scheme dstdomain -n http
never_direct allow scheme
"""
WAYS = {"plain": "127.0.0.2", "tunnel": "127.0.0.3", "intercepted": "127.0.0.4"}  # and the client who goes that way


@pytest.fixture(scope="module")
def logs():
    """Each site is asked for in each way, and Squid logs that in every format."""
    with squid_in_a_folder() as squid:
        squid.write("redirected", "redirected.example\n")
        squid.write("rewritten", "".join(f"{fate}.example\n" for fate in REWRITTEN))
        page = f"http://{BLOCK_PAGE}:{squid.serve_block_page()}/blocked?url=%u"
        guard = squid.write("guard.conf", _GUARD.format(folder=squid.folder, page=page))
        rules = [squid.enable_ssl_bump(), squid.enable_interception()]
        rules.append(_RULES.format(squidguard=shutil.which("squidGuard"), guard=guard, refuser=squid.serve_refusals()))
        rules += [f"logformat {name} {text}" for name, text in (FORMATS | OWN_FORMATS).items()]
        names = ["squid", "common", "combined", *FORMATS, *OWN_FORMATS]
        for way, client in WAYS.items():
            rules.append(f"acl {way}_client src {client}")
            rules += [f"access_log stdio:{squid.folder}/{way}-{name} {name} {way}_client" for name in names]
        squid.configure("\n".join(rules), HOSTS)
        with squid.running():
            asks = squid.get, squid.get_securely, partial(squid.get_securely, intercepted=True)
            for squid.client, ask in zip(WAYS.values(), asks, strict=True):
                for host in HOSTS:
                    ask(host, "/?q=secret")
            last = squid.folder / "intercepted-appended"
            eventually(lambda: re.search("(?s)(?=.*CONNECT spliced).*terminate", last.read_text()))
        return {(way, name): (squid.folder / f"{way}-{name}").read_text() for way in WAYS for name in names}


def fates(text, **options):
    """Returns the sites that had each outcome."""
    result = parsed(text, **options)
    assert result.rejected.rows() == []
    assert "secret" not in result.requests.write_csv()
    found = defaultdict(set)
    for host, outcome in result.requests["host", "outcome"].drop_nulls().rows():
        if host.endswith(".example"):
            found[outcome].add(host.removesuffix(".example"))
    return found


def test_manual_and_check_recommend_the_same_format():
    assert FORMATS["recommended"] == RECOMMENDED_FORMAT


@with_squid
@pytest.mark.parametrize("way", ["tunnel", "intercepted"])
def test_recommended_format_tells_every_fate_of_a_tls_connection(logs, way):
    found = fates(logs[way, "recommended"])
    assert (found["allowed"], found["denied"]) == (SERVED, REFUSED | REWRITTEN)
    assert not found["failed"] & SERVED


@with_squid
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("recommended", {}),
        ("no-openssl", {}),
        ("both-urls", {"logformat": FORMATS["both-urls"]}),
        ("original", {"logformat": FORMATS["original"], "block_pages": [BLOCK_PAGE]}),
    ],
)
def test_each_recipe_for_a_rewriter_names_the_blocked_site(logs, name, options):
    found = fates(logs["plain", name], **options)
    assert found["allowed"] == SERVED | {"terminated"}
    assert found["denied"] == (REFUSED | REWRITTEN) - {"terminated", "parent"}


@with_squid
@pytest.mark.parametrize("name", ["squid", "common", "combined", "opnsense"])
def test_built_in_format_says_only_of_what_was_served_that_it_got_through(logs, name):
    found = fates(logs["tunnel", name])
    assert (found["allowed"], found["denied"]) == (SERVED, REFUSED - {"terminated"})
    assert "terminated" in found["failed"]


@with_squid
def test_intercepted_connections_are_no_failures_and_their_blocks_show_by_two_more_columns(logs):
    assert not fates(logs["intercepted", "squid"])["failed"]
    found = fates(logs["intercepted", "appended"])
    assert (found["allowed"], found["failed"] - REWRITTEN) == (SERVED, set())
    assert found["denied"] >= REFUSED


@with_squid
@pytest.mark.parametrize("name", OWN_FORMATS)
def test_own_format_reads_as_the_native_one(logs, name):
    result, native = parsed(logs["tunnel", name], logformat=OWN_FORMATS[name]), parsed(logs["tunnel", "squid"]).requests
    assert result.rejected.rows() == []
    same = "client", "user", "host", "port", "method", "status", "downloaded", "outcome"
    assert result.requests[same].rows() == native[same].rows()
    assert (result.requests["time"] - native["time"]).dt.total_milliseconds().abs().max() < 1100


@with_squid
@pytest.mark.parametrize(
    ("way", "name", "cause"),
    [
        ("intercepted", "squid", "intercepts"),
        ("intercepted", "combined", "intercepts"),
        ("tunnel", "squid", "SslBump"),
        ("tunnel", "appended", "rewrite"),
    ],
)
def test_check_prints_the_format_that_mends_the_log(logs, tmp_path, way, name, cause):
    report = notes_on(tmp_path, logs[way, name])
    assert cause in report
    assert f"logformat proxywatch {RECOMMENDED_FORMAT}" in report
    assert "logformat proxywatch" not in notes_on(tmp_path, logs[way, "recommended"])


@needs("e2guardian")
def test_e2guardian_in_squids_layout_gives_its_refusals():
    with squid_in_a_folder() as proxy:  # for its folder, origin and client
        stock, log = Path("/etc/e2guardian"), proxy.folder / "access.log"
        banned = proxy.write("banned", "banned.example\n")
        group = (stock / "e2guardianf1.conf").read_text().replace(f"{stock}/lists/bannedsitelist", str(banned))
        proxy.write("e2guardianf1.conf", group)
        settings = {
            "logfileformat": 3,
            "filterip": "127.0.0.1",
            "filterports": proxy.port,
            "transparenthttpsport": 0,
            "httpworkers": 20,
            "loglocation": log,
            "pidfilename": proxy.folder / "pid",
        }
        kept = re.sub(rf"(?m)^(?:{'|'.join(settings)})\b.*", "", (stock / "e2guardian.conf").read_text())
        config = proxy.write("e2guardian.conf", kept + "".join(f"\n{key} = {value}" for key, value in settings.items()))
        with subprocess.Popen(["e2guardian", "-N", "-c", config]) as process:
            try:
                eventually(lambda: proxy.get("127.0.0.1") == 200)
                proxy.get("banned.example", "/?q=secret")
                proxy.get_securely("banned.example", port=443)
                eventually(lambda: log.read_text().count("banned.example") == 2)
            finally:
                process.kill()
        found = parsed(log.read_text()).requests
    assert sorted(found["client", "outcome", "port"].rows()) == [
        ("127.0.0.1", "allowed", proxy.origin_port),
        ("127.0.0.1", "denied", 443),
        ("127.0.0.1", "denied", proxy.origin_port),
    ]
