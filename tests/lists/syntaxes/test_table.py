import gzip
import json
from pathlib import Path

import pytest

from proxywatch.base.errors import InputError
from proxywatch.lists import files
from proxywatch.lists.files import expand, listings_of
from proxywatch.lists.lists import Lists
from tests.support.lists import categories, load_text, sites

SAMPLES = Path(__file__).parents[4] / "shared/lists"
ZONE = "$TTL 2h\n@ IN SOA (\n  ns.school.example.\n  admin.school.example.\n  7 ; serial\n  1h 1h 1w 2h\n)\n NS a.\n"


def tmg(*sets, around="{}"):
    body = "".join(
        "<fpc4:DomainNameSet><fpc4:Description>see docs.example</fpc4:Description><fpc4:DomainNameStrings>"
        + "".join(f'<fpc4:Str dt:dt="string">{name}</fpc4:Str>' for name in names.split())
        + f"</fpc4:DomainNameStrings><fpc4:Name>{title}</fpc4:Name></fpc4:DomainNameSet>"
        for title, names in sets
    )
    return f'<fpc4:Root xmlns:fpc4="http://schemas.microsoft.com/isa/config-4">{around.format(body)}</fpc4:Root>'


# By name: the text, the hosts that it lists, and those that it must not.
CASES = {
    "hosts: pins": (
        "0.0.0.0 a.example\n:: s.example\n203.0.113.5 s.example www.a.example\n2001:db8::5 b.example\n"
        "10.0.0.5\tprinter\n10.0.0.5 wiki.example\n127.0.1.1 me.example me\n0 c.example",
        "a.example x.a.example c.example",
        "s.example www.a.example b.example wiki.example me.example 10.0.0.5 203.0.113.5",
    ),
    "hosts: block page": ("127.0.0.1 localhost\n10.0.0.9 a.example\n10.0.0.9 b.example", "a.example b.example", ""),
    "hosts: safe search alone": ("203.0.113.5 a.example\n203.0.113.5 b.example", "", "a.example b.example"),
    "hosts: tenants": (
        "0.0.0.0 github.io amazonaws.com co.uk bad.pages.dev *.blogspot.com",
        "github.io www.amazonaws.com x.bad.pages.dev a.blogspot.com",
        "a.github.io a.s3.amazonaws.com bbc.co.uk good.pages.dev",
    ),
    "plain: tenants": ("duckdns.org\nhttps://github.io/", "a.duckdns.org github.io", "a.github.io"),
    "adblock: exceptions": (
        "@@||ok.a.example^|\n||a.example^\n||x.ok.a.example^\n||b.example^$important\n@@||b.example^\n"
        "||c.example^$important\n@@||c.example^$important\n||d.example^\n@@||d.example/x.js\n@@||d.example^$image",
        "a.example b.example d.example",
        "ok.a.example x.ok.a.example c.example",
    ),
    "adblock: badfilter": (
        "||a.example^$badfilter\n||a.example^\n||x.a.example^\n||b.example^\n||x.b.example^$badfilter\n"
        "||c.example^\n@@||c.example^\n@@||c.example^$badfilter",
        "x.a.example x.b.example c.example",
        "a.example y.a.example",
    ),
    "adblock: pieces and conditions": (
        "[Adblock Plus 2.0]\n||zip^\nbanner.gif\n.co.\n||ad.\n-ad.example\n.swf|\n/ads/*\n&ad=\n"
        "a.example,b.example##.x\n"
        "||c.example^$third-party\n||d.example^$doc,domain=e.example\n||f.example^$document,popup\ng.example\n"
        "|https://h.example/|\n://i.example^",
        "a.zip f.example g.example i.example",
        "banner.gif a.co a.ad -ad.example a.swf a.example b.example c.example d.example e.example h.example",
    ),
    "adblock: rewrites": (
        "||a.example^$dnsrewrite=NXDOMAIN\n||b.example^$dnsrewrite=NOERROR;A;0.0.0.0\n"
        "||c.example^$dnsrewrite=NOERROR;CNAME;safe.c.example",
        "a.example b.example",
        "c.example",
    ),
    "dnsmasq": (
        "no-resolv\nserver=192.0.2.1\naddress=/a.example/.b.example/\nserver=/ok.a.example/#\nlocal=/zip/\n"
        "address=/c.example/203.0.113.5\nserver=/d.example/127.0.0.1#5353\naddress=/e.example/# # why\n"
        "ipset=/f.example/set",
        "x.a.example b.example a.zip e.example",
        "ok.a.example c.example d.example f.example 192.0.2.1",
    ),
    "unbound": (
        'server:\n  verbosity: 1\n  local-zone: "a.example." always_nxdomain\n'
        '  local-zone: "ok.a.example" transparent\n'
        'local-zone: b.example\tstatic\nlocal-zone: "c.example" redirect\nlocal-data: "c.example. 60 IN A 0.0.0.0"\n'
        'local-zone: "s.example" redirect\nlocal-data: "s.example CNAME safe.example."\n'
        'local-zone: "d.example" inform\n'
        'local-data: \'e.example TXT "note"\'\nlocal-data: "f.example AAAA ::1"',
        "x.a.example b.example x.c.example f.example",
        "ok.a.example s.example www.s.example safe.example d.example e.example",
    ),
    "rpz: policies": (
        ZONE + "a.example CNAME .\n*.a.example\tIN 60\tCNAME *.\nok.a.example CNAME rpz-passthru.\n"
        "b.example CNAME rpz-drop.\nc.example A 0.0.0.0\n  AAAA ::\nd.example CNAME blocked.school.example.\n"
        "s.example CNAME safe.example.\nblock.example CNAME block.example.\nns.example.rpz-nsdname CNAME .\n"
        "e.example CNAME rpz-passthru.\n*.e.example CNAME .\n f.example CNAME .\ng.example",
        "a.example x.a.example b.example c.example d.example x.e.example f.example x.g.example",
        "ok.a.example x.b.example s.example block.example ns.example e.example admin.school.example",
    ),
    "rpz: addresses": (
        ZONE + "24.0.113.0.203.rpz-ip CNAME .\n32.7.113.0.203.rpz-ip CNAME rpz-passthru.\n"
        "32.zz.db8.2001.rpz-ip CNAME .\n32.1.2.0.192.rpz-client-ip CNAME .",
        "203.0.113.9 2001:db8::1",
        "203.0.113.7 192.0.2.1",
    ),
    "rpz: transferred": (
        "rpz.school. 60 IN SOA a. b. 1 2 3 4 5\nrpz.school. 60 IN NS a.\na.example.rpz.school. 60 IN CNAME .",
        "a.example",
        "rpz.school a.example.rpz.school",
    ),
    "rpz: origins": (
        "$ORIGIN .\nrpz.school IN SOA a. b. 1 2 3 4 5\n$ORIGIN example.rpz.school.\na CNAME .\n"
        "$ORIGIN b.example.rpz.school.\n* CNAME .\n$ORIGIN c.example.rpz.school.\n@ CNAME .",
        "a.example x.b.example c.example",
        "rpz.school d.example",
    ),
    "tmg": (
        tmg(("Games", "*.a.example B.example"), ("System Policy Allowed Sites", "*.c.example")),
        "x.a.example b.example",
        "x.b.example x.c.example docs.example schemas.microsoft.com",
    ),
    "defanged": (
        "a[.]example\nb(dot)example\nhXXps[://]c{.}example/\n203[.]0[.]113[.]9\nhxxp[:]//d[.]example/a.exe",
        "a.example b.example c.example 203.0.113.9",
        "d.example",
    ),
    "csv: titles": (
        'Blocked sites;;\n\nNo.;Added by;Site;Note\n1;j.smith;a.example;"see\nc.example"\n;;;\n'
        "2;a@d.example;b.example;",
        "a.example b.example",
        "c.example d.example j.smith",
    ),
    "csv: no titles": ("a.example,games\nb.example\nhttp://c.example/x,games", "a.example b.example", "c.example"),
    "csv: two columns of names": (
        '# id,url,report_link\n"1","http://a.example/","https://feed.example/"\n"2","http://b.example/x","feed.example"',
        "a.example",
        "b.example feed.example",
    ),
    "csv: verdicts": ("Domain\tAction\na.example\tBlock\nb.example\tAllow", "a.example", "b.example"),
    "csv: names before addresses": ("ip,name\n203.0.113.9,a.example", "a.example", "203.0.113.9"),
    "csv: ranges": ("seen,range\n2026-01-02,203.0.113.0/24", "203.0.113.9", ""),
    "urls with paths": ("a.example/x\nhttps://b.example:8443/?q=1,2\n203.0.113.9/x.exe", "", "a.example 203.0.113.9"),
}
SAVED = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "pasted": lambda text: text.replace(" ", "\xa0").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("save", SAVED)
@pytest.mark.parametrize("case", CASES)
def test_list_lists_what_its_author_blocks_and_no_more(tmp_path, case, save):
    text, listed, others = CASES[case]
    lists = load_text(tmp_path, SAVED[save](text))
    assert list(categories(lists, f"{listed} {others}")) == listed.split()
    assert (lists.files[0].unusable, lists.files[0].unrecognised) == (0, None)


@pytest.mark.parametrize("case", CASES)
def test_explaining_agrees_with_matching(tmp_path, case):
    text, listed, others = CASES[case]
    load_text(tmp_path, text)
    found = expand([tmp_path / "games.list"])
    assert [name for name in f"{listed} {others}".split() if any(listings_of(name, found))] == listed.split()


@pytest.mark.parametrize(
    ("head", "line"),
    [
        ("", "10.0.0.9 {}"),
        ("$ORIGIN rpz.school.\n", "{} CNAME ."),
        ("id,site\n", "1,{}"),
        ("||first.example^\n", "||{}^"),
        ("", "local=/{}/"),
    ],
)
def test_what_the_first_block_tells_holds_for_the_rest(tmp_path, monkeypatch, head, line):
    monkeypatch.setattr(files, "_BLOCK", 100)
    lists = load_text(tmp_path, head + "\n".join(map(line.format, sites(20).split())))
    assert len(categories(lists, sites(20))) == 20
    (listing,) = listings_of("site19.example", expand([tmp_path / "games.list"]))
    assert listing.line == 20 + head.count("\n")


def test_exception_holds_in_its_own_list_only(tmp_path):
    (tmp_path / "ads.txt").write_text("||a.example^\n@@||x.a.example^")
    (tmp_path / "games.txt").write_text("x.a.example")
    assert categories(Lists.load([tmp_path / "*.txt"], []), "x.a.example") == {"x.a.example": "games"}


def test_exception_in_an_allowlist_allows(tmp_path):
    (tmp_path / "games.txt").write_text("a.example\nb.example")
    (tmp_path / "allow").write_text("@@||a.example^")
    assert list(categories(Lists.load([tmp_path / "*.txt"], [tmp_path / "allow"]), "a.example b.example")) == [
        "b.example"
    ]


@pytest.mark.parametrize(
    ("text", "seems"),
    [
        ("<!DOCTYPE html>\n<p>\na.example\n</p>", "web page"),
        ('<?xml version="1.0"?>\n<sites>\na.example\n</sites>', "XML"),
        ('{"allow": [\n"a.example",\n"b.example"\n]}', "JSON"),
        ("DOMAIN-SUFFIX,a.example,DIRECT", "Clash"),
        ('zone "a.example" { type master; file "null.zone"; };', "named.conf"),
        ("acl bad dstdomain .a.example", "squid.conf"),
        (r"(^|\.)a\.example$", "regular expressions"),
        ("404: Not Found", "a message"),
        ("a.example,b.example\nc.example,d.example", "columns 1 and 2"),
        ('id,site\n1,a.example\n2,"b.example\n3,c.example', "quotes"),
        (tmg(("Games", "a.example"))[:-5], "cut short"),
        (tmg(("Games", "a.example"), around="{}<fpc4:PolicyRule/>"), "whole policy"),
        ('<!DOCTYPE a [<!ENTITY b "c">]>' + tmg(("Games", "a.example")), "DOCTYPE"),
        pytest.param("a.example " * 300_000, "a line of more than", id="long"),
    ],
)
def test_other_syntax_lists_nothing_and_is_named(tmp_path, text, seems):
    lists = load_text(tmp_path, text)
    assert seems in lists.files[0].unrecognised
    assert not categories(lists, "a.example")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"PK\x03\x04\x14", "workbook"),
        (b"a.example\n\0", "binary"),
        (gzip.compress(sites(100).encode())[:-20], "cut short"),
        (gzip.compress(b"\n" * 30_000_000), "times its size"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_file_that_is_no_text_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        load_text(tmp_path, content)


def test_cell_of_several_names_is_reported_and_not_joined(tmp_path):
    lists = load_text(tmp_path, 'id,site\n1,a.example\n2,"b.example\nc.example"')
    assert (lists.files[0].entries, lists.files[0].unusable) == (1, 1)


def test_titles_above_a_short_list_do_not_make_it_unrecognised(tmp_path):
    assert load_text(tmp_path, "Blocked sites\nDomain\na.example").files[0].unrecognised is None


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the reference lists are absent")
def test_reference_lists_give_their_known_answers():
    answers = sorted(SAMPLES.glob("*.json"))
    assert answers
    for path in answers:
        expected, folder = json.loads(path.read_text()), path.with_suffix("")
        lists = Lists.load([folder if folder.is_dir() else path.with_suffix(".list")], [])
        found = categories(lists, " ".join(expected["listed"] + expected["not_listed"]))
        assert found == dict.fromkeys(expected["listed"], expected.get("category", path.stem))
