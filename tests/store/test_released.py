"""What each released version stored must open, whole. A folder in `released` holds a dump and the log that made it."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from proxywatch.store import decisions, state
from tests.support.lines import tmg

RELEASED = Path(__file__).with_name("released")


def test_the_current_formats_have_a_sample():
    for format in (state.FORMAT, decisions.FORMAT):
        dumps = [path.read_text() for path in RELEASED.glob(f"*/{Path(format.file_name).stem}.sql")]
        assert any(f"user_version = {format.version};" in dump for dump in dumps)


@pytest.mark.parametrize("sample", sorted(RELEASED.iterdir()), ids=lambda sample: sample.name)
def test_released_state_keeps_its_decisions_position_and_open_window(site, sample):
    folder = site.config.state_dir
    folder.mkdir()
    for dump in sample.glob("*.sql"):
        with closing(sqlite3.connect(folder / f"{dump.stem}.db")) as sql:
            sql.executescript(dump.read_text())

    assert [(one.target, one.verdict, one.why) for one in decisions.read_decisions(folder)] == [
        ("mp3fine1.example", "approved", "a mirror"),
        ("mp3fine2.example", "rejected", None),
        ("library.example", "allowed", None),
    ]
    assert list(site.proposals()) == ["mp3fine3.example"]
    assert site.command("replay", sample / "log.w3c", check=True).stdout.startswith("Read 0 new lines")
    site.replay([tmg(200, "mp3fine4.example", user="asha"), tmg(210, "mp3fine.example", user="asha", denied=True)])
    assert sorted(site.proposals()) == ["mp3fine3.example", "mp3fine4.example"]
    assert (site.alerts(), site.status()["alerts"], site.lines_read()) == ([], 1, 6)
