"""No piece of a query or a credential is in any field of a request."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proxywatch.logs.dialects import isa_fields
from tests.logs.samples import Visit, combined, common, isa_native, parsed, request, squid, w3c
from tests.logs.test_properties import seeded

MARKS = [*' /?#@:&=%"[].,\\-', " ", " ", "://", ".html", " HIER_DIRECT/1.2.3.4 "]


def secrets(marks):
    pieces = st.lists(st.sampled_from(["SECRET", "SECRET", "12", *marks]), max_size=7)
    return pieces.map("".join)


queries = st.builds(
    "http://www.maps.example{}?q={}".format, st.sampled_from(["", "/", "/a.html", "/a b", "/ b/c"]), secrets(MARKS)
)
credentials = st.builds(
    "{}://{}:{}@www.maps.example/{}".format,
    st.sampled_from(["ftp", "http", "https"]),
    st.sampled_from(["SECRET", "SECRET.SECRET"]),
    secrets([mark for mark in MARKS[:-1] if mark != "@"]),
    st.sampled_from(["", "pub/a.txt"]),
)


class Asking(Visit):
    url = property(lambda visit: visit.path)


def with_more(columns):
    return lambda visit: f"{squid(visit).rstrip()} {columns}\n"


SQUIDS = [squid, with_more("- -"), with_more('400 "-" "a browser" - - - -')]
WRITERS = [*SQUIDS, common, combined, isa_native, lambda visit: w3c(visit, isa_fields.PAPER)]


@seeded(40)
@given(st.lists(queries | credentials, min_size=20, max_size=20), st.sampled_from([None, "asha"]))
def test_no_piece_of_a_query_or_a_credential_is_kept(urls, user):
    found = parsed("".join(write(Asking(user=user, path=url)) for url in urls for write in WRITERS)).requests
    assert found.height
    assert "secret" not in found.write_csv().lower()
    assert set(found["user"]) <= {user, None}
    assert set(found["port"]) <= {None, 21, 80, 443}


@seeded(15)
@given(st.lists(secrets(MARKS[:-1]), min_size=20, max_size=20), st.sampled_from(SQUIDS))
def test_after_a_question_mark_the_last_word_is_the_user(queries, write):
    found = parsed("".join(write(Visit(user="asha", path=f"/?q={query}")) for query in queries)).requests
    assert found["user", "host"].rows() == [("asha", "www.maps.example")] * len(queries)


@pytest.mark.parametrize(
    ("path", "user"),
    [
        ("/", "ana maria reis"),
        ("/index.html", "ana maria reis"),
        ("/my", "reis"),
        ("/index.html?", "reis"),
        ("/ my diary.doc", "reis"),
    ],
)
def test_name_with_spaces_is_whole_only_where_the_url_has_plainly_ended(path, user):
    assert request(squid(Visit(user="ana maria reis", path=path)))["user"] == user


@pytest.mark.parametrize(
    "url",
    [
        "ftp://name:12/34@files.example/",
        "ftp://name:a b@files.example/",
        "http://name:a@b@files.example/",
        "http://files.example/to/a@b.example/",
        "http://files.example:8080/to/a@b.example/",
        "http://files.example:4444/?to=a@b.example",
    ],
)
def test_host_is_found_past_credentials_but_not_in_a_path(url):
    assert request(squid(url=url))["host"] == "files.example"
