import polars as pl
import pytest

from proxywatch.lists.groups import without_clients
from proxywatch.names.clients import ClientSet

REQUESTS = pl.DataFrame(
    [
        ("10.0.4.1", None),
        ("10.0.5.1", "CAMPUS\\Asha"),
        ("2001:db8::1", "asha@CAMPUS.EXAMPLE"),
        ("pc7.school.example", "20261"),
    ],
    ["client", "user"],
    orient="row",
).with_row_index()


@pytest.mark.parametrize(
    ("entries", "kept"),
    [
        ([], [0, 1, 2, 3]),
        (["10.0.4.1"], [1, 2, 3]),
        (["10.0.4.0/23", "2001:DB8::/32"], [3]),
        (["campus\\asha"], [0, 2, 3]),
        (["ASHA"], [0, 3]),
        (["20261", "j.smith"], [0, 1, 2]),
        (["PC7.school.example"], [0, 1, 2]),
    ],
)
def test_listed_addresses_ranges_and_users_are_left_out(entries, kept):
    assert without_clients(ClientSet(entries), REQUESTS)["index"].to_list() == kept
