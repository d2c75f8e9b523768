import json

import pytest
from typer.testing import CliRunner

from proxywatch.base.errors import InputError
from proxywatch.cli.app import app_for
from proxywatch.models.model import Model
from proxywatch.store.decisions import Decision, record_decisions
from tests.support.lines import HEADER, tmg
from tests.support.models import addresses, names, write_list


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PROXYWATCH_CONFIG", raising=False)
    monkeypatch.setattr("proxywatch.config.load.SYSTEM_CONFIG", tmp_path / "absent.yaml")
    return lambda *words, **options: CliRunner().invoke(
        app_for(), list(map(str, words)), catch_exceptions=False, **options
    )


@pytest.fixture
def busy_school(school):
    lines = [tmg(at, host, f"10.0.0.{at % 50}", size=1000 + at * 37 % 9000) for at, host in enumerate(names(600, 1))]
    (school.logs / "day.w3c").write_text(HEADER + "".join(lines))
    write_list(school.folder / "piracy.txt", names(300, 1, "zork"))
    return school


def scored(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_train_writes_the_model_that_score_then_uses(run, busy_school):
    trained = run("train", "--config", busy_school.config_file)
    assert "Read 600 requests" in trained.stdout
    assert "starter" in trained.stdout.split("AUC")[0]
    assert "Learning names" in trained.stderr
    assert scored(run("score", "lamizorkpa.com", "--json", "--config", busy_school.config_file))[0]["score"] > 0.999


def test_clearly_worse_model_is_written_only_by_force(run, busy_school):
    run("train", "--config", busy_school.config_file)
    before = busy_school.config.model_path.read_bytes()
    write_list(busy_school.folder / "piracy.txt", [])
    assert "clearly worse" in run("train", "--config", busy_school.config_file).stdout
    assert busy_school.config.model_path.read_bytes() == before
    run("train", "--force", "--config", busy_school.config_file)
    assert busy_school.config.model_path.read_bytes() != before


def test_train_replaces_a_damaged_model_and_learns_from_approvals(run, busy_school):
    approvals = [Decision(name, "approved", "spam", "asha", 0) for name in names(12, 1, "quux")]
    record_decisions(busy_school.config.state_dir, approvals)
    busy_school.config.model_path.write_text("junk")
    assert "12 spam" in run("train", "--config", busy_school.config_file).stdout
    assert Model.load(busy_school.config.model_path).detectors


def test_ignored_clients_are_not_learnt_from(run, busy_school):
    busy_school.configure(ignore_clients=["10.0.0.0/24"])
    with pytest.raises(InputError, match="too little traffic"):
        run("train", "--config", busy_school.config_file)


def test_message_on_too_little_traffic_says_which_logs_were_of_no_use(run, school):
    (school.logs / "notes.txt").write_text("nothing like a log\n" * 5)
    with pytest.raises(InputError, match=r"(?s)too little traffic.*notes\.txt"):
        run("train", "--config", school.config_file)


def test_train_from_lists_needs_no_config(run, tmp_path):
    for name, word in (("games", "zork"), ("spam", "quux"), ("fine", "")):
        write_list(tmp_path / f"{name}.txt", names(150, 1, word))
    run("train", "--unwanted", "games.txt", "--unwanted", "spam.txt", "--ordinary", "fine.txt", "--out", "m.npz")
    rows = scored(run("score", "--model", "m.npz", "--json", "lazorkpa.com", "laquuxpa.com"))
    assert [row["category"] for row in rows] == ["games", "spam"]


def test_published_network_is_selectable(run, tmp_path):
    write_list(tmp_path / "bad.txt", addresses(9, 1))
    write_list(tmp_path / "fine.txt", addresses(20, 2))
    lists = "--unwanted", "bad.txt", "--ordinary", "fine.txt", "--out", "m.npz"
    run("train", *lists, "--encoding", "dotless", "--hidden", 5, "--epochs", 20)
    network = Model.load(tmp_path / "m.npz").network.readers.addresses.network
    assert (network.incoming.shape, network.outgoing.shape) == ((1, 5), (5, 1))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["train", "--unwanted", "a.txt"], "give --unwanted, --ordinary and --out"),
        (["train", "--unwanted", "a.txt", "--ordinary", "b.txt", "--out", "m"], "cannot read the list a.txt"),
        (["train", "--hidden", "5"], "go with --encoding dotless"),
        (["train"], "no config"),
        (["score"], "nothing to score"),
        (["score", "a.example", "not a name!"], "'not a name!' is not a host name"),
        (["score", "--file", "absent.txt"], "cannot read absent.txt"),
        (["score", "--model", "absent.npz", "a.example"], "cannot read the model absent.npz"),
    ],
)
def test_bad_usage_names_its_cause(run, words, message):
    with pytest.raises(InputError, match=message):
        run(*words)


def test_score_gives_a_line_for_each_destination_in_order(run):
    lines = "# notes\nHTTP://Casino777.top/x?secret\n\n192.0.2.1\nb.example\t192.0.2.2\nc.example 192.0.2.3\n!!!\n"
    rows = scored(run("score", "--json", "a.example", "--file", "-", input=lines))
    assert [(row["host"], row["ip"], row["score"] is not None) for row in rows] == [
        ("a.example", None, True),
        ("casino777.top", None, True),
        (None, "192.0.2.1", False),
        ("b.example", "192.0.2.2", True),
        ("c.example", "192.0.2.3", True),
        (None, None, False),
    ]


def test_score_for_people_gives_the_reason(run):
    assert "name resembles gambling sites (casino" in run("score", "luckycasino77.top").stdout
