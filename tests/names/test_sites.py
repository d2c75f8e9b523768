import pytest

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
