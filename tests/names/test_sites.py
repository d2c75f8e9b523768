from pathlib import Path

import pytest
from publicsuffixlist import PSLFILE, PublicSuffixList

from proxywatch.names.sites import site_of


@pytest.mark.parametrize(
    ("host", "site"),
    [
        ("www.example.co.uk", "example.co.uk"),
        ("a.b.github.io", "b.github.io"),
        ("github.io", "github.io"),
        ("wpad", "wpad"),
        ("www.shop.xn--55qx5d.cn", "shop.xn--55qx5d.cn"),
    ],
)
def test_site_is_the_registrable_domain_or_else_the_host(host, site):
    assert site_of(host) == site


def test_site_is_what_the_library_finds_at_and_under_every_rule():
    library, lines = PublicSuffixList(), Path(PSLFILE).read_text("utf-8").splitlines()
    rules = [line.lstrip("!").replace("*", "any") for line in lines if line.isascii() and line[:2] not in ("", "//")]
    hosts = [f"{labels}{rule}" for rule in rules for labels in ("", "a.", "b.a.", "c.b.a.")]
    assert len(hosts) > 20_000
    assert [host for host in hosts if site_of(host) != (library.privatesuffix(host) or host)] == []
