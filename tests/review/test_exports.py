import os
import re
import subprocess
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from proxywatch.base.errors import ProxywatchError
from proxywatch.lists.lists import Lists
from proxywatch.review.export_formats import FORMATS
from proxywatch.review.exports import Allowlist, blocks_for
from proxywatch.store.decisions import Decision, record_decisions
from tests.support.lists import categories, load_text
from tests.support.programs import needs
from tests.support.review import Office
from tests.support.squid import squid_in_a_folder

LONG = ".".join(["a" * 60] * 4) + ".example"
OVERLAPPING = ["a.example", "www.a.example", "x.y.a.example", "a-a.example", "b.a-a.example", "_b.example", LONG]
AWKWARD = [*OVERLAPPING, "bücher.example", "part.example", "203.0.113.9", "2001:db8::7", "8.0.0.0.10.rpz-client-ip"]


@pytest.fixture
def desk(tmp_path):
    office = Office(tmp_path)
    office.allowlist("help.part.example")
    return office


def approval(target, hosts=""):
    return Decision(target, "approved", None, "imani", 0, hosts=hosts)


def test_each_format_spells_a_site_a_lone_host_and_an_address_its_own_way(desk):
    desk.approve("a.example", "www.a.example", "part.example", "203.0.113.9")
    assert desk.exported("plain") == ["a.example", "www.part.example", "203.0.113.9"]
    assert desk.exported("squid") == [".a.example", ".www.part.example", "part.example"]
    assert desk.exported("squid-dst") == ["203.0.113.9"]
    names = ["a.example", "*.a.example", "www.part.example", "*.www.part.example", "part.example"]
    assert desk.exported("rpz")[-6:] == [f"{name} CNAME ." for name in (*names, "32.9.113.0.203.rpz-ip")]

    path = "Arrays/Array/RuleElements/DomainNameSets/DomainNameSet/DomainNameStrings/Str"
    root = ElementTree.fromstring(desk.ask("export", "--format", "tmg"))
    assert [value.text for value in root.findall(path, {"": "http://schemas.microsoft.com/isa/config-4"})] == names


@pytest.mark.parametrize("format", FORMATS)
def test_export_reads_back_as_the_list_of_what_it_blocks(desk, tmp_path, format):
    desk.approve("a.example", "bücher.example", "part.example", "203.0.113.9", "2001:db8::7")
    sites, addresses = "a.example x.a.example xn--bcher-kva.example www.part.example", "203.0.113.9 2001:db8::7"
    expected = {"squid-dst": addresses, "plain": f"{sites} {addresses}", "rpz": f"{sites} part.example {addresses}"}
    lists = load_text(tmp_path, desk.ask("export", "--format", format))
    found = categories(lists, f"{sites} part.example help.part.example {addresses} localhost")
    assert (list(found), lists.problems) == (expected.get(format, f"{sites} part.example").split(), [])


def test_what_is_narrowed_or_left_out_is_said(desk):
    desk.approve("part.example", "203.0.113.9")
    said = desk.invoke("export", "--format", "squid").stderr
    assert "part.example is approved but has an allowlisted host" in said
    assert "can't say it: 203.0.113.9" in said
    assert "part.example is approved but" in desk.invoke("allow", "www.part.example").stderr


def test_hosts_that_were_seen_stay_blocked_when_another_is_allowlisted(office):
    office.approve("songbox.example")
    office.allowlist("www.songbox.example")
    assert office.exported("squid") == [".dl.songbox.example", "songbox.example"]


names = st.lists(st.sampled_from(["a", "b", "www"]), min_size=1, max_size=3).map(lambda at: ".".join([*at, "example"]))


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(approved=st.sets(names, max_size=5), allowed=st.sets(names, max_size=3))
def test_entries_never_overlap_never_hit_the_allowlist_and_lose_nothing_else(approved, allowed):
    def within(name, domains):
        return [domain for domain in domains if f".{name}".endswith(f".{domain}")]

    blocks = blocks_for(list(map(approval, approved)), Allowlist(Lists.load([], []).with_entries({}, allowed)))
    for name in approved | allowed | {*blocks.domains, *blocks.hosts}:
        matches = len(within(name, blocks.domains)) + (name in blocks.hosts)
        assert matches == (bool(within(name, approved)) and not within(name, allowed))


@pytest.mark.parametrize("format", FORMATS)
def test_no_name_can_add_a_line(desk, format):
    smuggled = [approval("a.example\n.com"), approval("part.example", "<x>.part.example\n.com x;.part.example")]
    record_decisions(desk.config.state_dir, smuggled)
    text = desk.ask("export", "--format", format)
    assert not re.search(r"^\.?com|<x>|&lt;|x;|a\.example", text, re.MULTILINE)


def test_a_configured_export_is_current_with_no_daemon_and_readable_by_the_proxy(desk):
    desk.configure(exports=[{"format": "plain", "path": "plain.txt"}])
    export, umask = desk.folder / "plain.txt", os.umask(0o077)
    try:
        desk.approve("a.example", "b.example")
    finally:
        os.umask(umask)
    assert (export.read_text(), export.stat().st_mode & 0o777) == ("a.example\nb.example\n", 0o644)
    desk.ask("proposals", "undo", "a.example")
    assert export.read_text() == "b.example\n"
    desk.allowlist("b.example")
    desk.replay([])
    assert export.read_text() == ""


def test_a_file_is_replaced_whole_and_only_when_it_changes_and_its_serial_rises(desk):
    zone = desk.folder / "zone"

    def export():
        desk.ask("export", "--format", "rpz", "--out", zone)
        return zone.stat().st_ino, int(re.search(r"(\d+) ; serial", zone.read_text())[1])

    first = export()
    assert export() == first
    with zone.open() as reader:
        desk.approve("a.example")
        assert export()[1] > first[1]
        assert "a.example" not in reader.read()


def test_a_link_stays_a_link(desk):
    (link := desk.folder / "link").symlink_to("real.txt")
    desk.approve("a.example")
    desk.ask("export", "--format", "plain", "--out", link)
    assert link.is_symlink()
    assert (desk.folder / "real.txt").read_text() == "a.example\n"


def test_an_export_that_cannot_be_written_is_named_and_spares_the_rest(desk):
    desk.configure(exports=[{"format": "squid", "path": "logs"}, {"format": "plain", "path": "plain.txt"}])
    error = desk.invoke("proposals", "approve", "--unseen", "a.example").exception
    assert isinstance(error, ProxywatchError)
    assert re.search(r"recorded, but .*logs: Is a directory", str(error))
    assert (desk.folder / "plain.txt").read_text() == "a.example\n"
    assert "expected one of squid" in desk.refusal("export", "--format", "bind")


@needs("squid")
@pytest.mark.parametrize("targets", [[], AWKWARD], ids=["empty", "awkward"])
def test_squid_parses_the_exports_without_a_warning(desk, targets):
    if targets:
        desk.approve(*targets)
    with squid_in_a_folder() as squid:
        for format in ("squid", "squid-dst"):
            desk.ask("export", "--format", format, "--out", squid.folder / format)
        squid.configure(f'acl names dstdomain "{squid.folder}/squid"\nacl addresses dst "{squid.folder}/squid-dst"')
        assert squid.complaints() == []


@needs("squid")
def test_squid_refuses_an_approved_site_but_not_its_allowlisted_host(desk):
    desk.approve("part.example")
    hosts = {"part.example": 403, "www.part.example": 403, "help.part.example": 200}
    with squid_in_a_folder() as squid:
        desk.ask("export", "--format", "squid", "--out", squid.folder / "names")
        squid.configure(f'acl names dstdomain "{squid.folder}/names"\nhttp_access deny names', hosts)
        with squid.running():
            assert {host: squid.get(host) for host in hosts} == hosts


@needs("named-checkzone")
@pytest.mark.parametrize("targets", [[], AWKWARD], ids=["empty", "awkward"])
def test_bind_loads_the_zone_without_a_warning(desk, targets):
    if targets:
        desk.approve(*targets)
    desk.ask("export", "--format", "rpz", "--out", zone := desk.folder / "zone")
    line = ["named-checkzone", "-i", "local", "rpz.proxywatch.example", zone]
    checked = subprocess.run(line, capture_output=True, text=True, check=True)
    assert re.fullmatch(r"zone \S+: loaded serial \d+\nOK\n", checked.stdout + checked.stderr)
    assert "rpz-client-ip" not in zone.read_text()
    assert ("128.7.zz.db8.2001.rpz-ip" in zone.read_text()) == bool(targets)
