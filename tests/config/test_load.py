from datetime import timedelta
from pathlib import Path

import pytest

from proxywatch.base.errors import InputError
from proxywatch.config.load import find_config, load_config

SOURCE = "sources:\n  - path: logs/*\n"


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "c.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_config(tmp_path / "c.yaml")

    return load


def test_relative_paths_start_at_the_config(load, tmp_path):
    config = load(SOURCE + "blocklists: /srv/a.txt\n")
    assert config.sources[0].path == tmp_path / "logs/*"
    assert (config.model_path, config.alert_log) == (tmp_path / "state/model.npz", tmp_path / "alerts.jsonl")
    assert [one.path for one in config.blocklists] == [Path("/srv/a.txt")]


def test_blocklist_may_have_a_category_and_a_value_may_be_an_alias(load, tmp_path):
    config = load(SOURCE + "blocklists: [{path: a.txt, category: &bad Malware}, {path: b, category: *bad}, c]")
    assert [(one.path, one.category) for one in config.blocklists] == [
        (tmp_path / "a.txt", "Malware"),
        (tmp_path / "b", "Malware"),
        (tmp_path / "c", None),
    ]


def test_values_are_read_as_the_admin_meant_them(load):
    config = load(
        SOURCE + "ignore_clients: [no, 0123, 2001:0:0:0:0:0:0:1]\nthresholds: {bpn: 9e-1}\nwindow: {after: 1h 30m}\n"
        "metrics: {listen: off}\ntraining: {automatic: no}\nallowlists:\n"
    )
    assert config.ignore_clients == ["no", "0123", "2001:0:0:0:0:0:0:1"]
    assert (config.thresholds.bpn, config.window.after) == (0.9, timedelta(minutes=90))
    assert (config.metrics.listen, config.training.automatic, config.allowlists) == (None, False, [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_config_saved_by_notepad_loads(load, encoding):
    assert load(SOURCE.replace("\n", "\r\n").encode(encoding)) == load(SOURCE)


@pytest.mark.parametrize(("text", "host"), [("localhost:1", "127.0.0.1"), ("[::1]:1", "::1"), ("0.0.0.0:1", "0.0.0.0")])
def test_endpoint_is_an_address(load, text, host):
    assert load(SOURCE + f"metrics: {{listen: '{text}'}}").metrics.listen == (host, 1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("treshold: {}", "unknown key treshold; did you mean thresholds?"),
        ("thresholds: {BPN: 1}", "unknown key thresholds.BPN; did you mean bpn?"),
        ("window: {x: 1}", "expected one of before, after"),
        ("bpn: 0.9", "it belongs under thresholds"),
        ("logformat: x", "it belongs under sources"),
        ("    blocklists: [a]", "it belongs at the top level"),
        ("    format: sqiud", "found 'sqiud'; did you mean squid?"),
        ("    timezone: Mars", "sources[0].timezone: expected a time zone"),
        ("  - format: squid", "sources[1].path is required"),
        ("  - logs/*", "sources[1]: expected keys and values, such as `path: ...`"),
        ("metrics: off", "such as `listen: ...`"),
        ("thresholds: {bpn: 99.9}", "thresholds.bpn: expected a number from 0 to 1, found '99.9'"),
        ("thresholds: {bpn: nan}", "expected a number from 0 to 1"),
        ("thresholds: {bpn: '0,99'}", "expected a number, found '0,99'"),
        ("thresholds: {bpn: 0,99}", "with a point, not a comma"),
        ("windw:", "did you mean window?"),
        ("windw: {before: }", "did you mean window?"),
        ("window: {after: 15:00}", "window.after: expected a duration with its unit"),
        ("window: {after: 900}", "expected a duration with its unit"),
        ("window: {after: 3h}", "expected a duration from 0s to 2h"),
        ("retention: 90m", "expected a duration from 2d"),
        ("training: {automatic: weekly}", "expected true or false"),
        ("exports: [{format: squid, path: a}, {format: rpz, path: a}]", "one would overwrite the other"),
        ("metrics: {listen: 9477}", "expected an address and a port"),
        ("metrics: {listen: 'proxy.example:9477'}", "expected an address and a port"),
        ("metrics: {listen: '127.0.0.300:9477'}", "expected an address and a port"),
        ('state_dir: "C:\\new"', "single quotes"),
        ('state_dir: "C:\\ISA"', "single quotes"),
        ("state_dir: \\\\isa\\logs", "mount the Windows share"),
        ("state_dir: ~nobody-at-all/state", "home folder"),
        ("blocklists: [*.txt]", "in quotes"),
        ("    format:\xa0auto\xa0: x: y", "no-break spaces"),
        ("\tformat: auto", "indent with spaces"),
        ("sources: []", "the key sources is given twice"),
    ],
)
def test_error_gives_the_file_the_line_and_what_was_expected(load, line, message):
    with pytest.raises(InputError, match=r"c\.yaml, line 3: ") as raised:
        load(SOURCE + line)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    "entry",
    ["10.0.4.256", "10.0.4", "10.0.4.0/33", "10.0.4.*", "10.0.4.1-10.0.4.9", "10.0.0.1, 10.0.0.2", "2001:db8:::1", ""],
)
def test_mistyped_address_is_not_taken_for_a_user(load, entry):
    with pytest.raises(InputError, match=r"line 3: ignore_clients\[1\]: expected one address"):
        load(SOURCE + f"ignore_clients: [20261, '{entry}']")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "sources is required"),
        ("sources: []", "at least one entry"),
        ("just words", "expected keys and values"),
        (b"sources: \xe9", "save it as UTF-8"),
        ("sources: &a [*a]", "contains itself"),
        ("a0: &0 [x, x]\n" + "".join(f"a{n + 1}: &{n + 1} [{f'*{n}, ' * 9}]\n" for n in range(9)), "50,000 values"),
        ("a0: &0 [x]\n" + "".join(f"a{n + 1}: &{n + 1} [*{n}]\n" for n in range(30)), "nested too deeply"),
        pytest.param(f"a: &a {'x' * 10_000}\nb: [{'*a, ' * 300}]", "over 2.0 MB", id="long aliases"),
        pytest.param("#" * 2_000_001, "larger than 2.0 MB", id="long file"),
        ("[a]: b", "a key must be one word"),
        (SOURCE + "".join(f"key{n}: 1\n" for n in range(25)), "and 5 more"),
        (SOURCE + "blocklists: [{category: a}]", "path is required"),
        (SOURCE + "blocklists: [{path: a, categry: b}]", "did you mean category"),
        ("sources: [{path: a}\n\nwindow: {}", "from line 1"),
    ],
)
def test_file_that_is_no_config_is_explained(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_all_mistakes_are_told_at_once(load):
    with pytest.raises(InputError, match=r"(?s)line 3: retention.*line 4: unknown key windw"):
        load(SOURCE + "retention: 5\nwindw: 1")


def test_missing_config_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.yaml: No such file"):
        load_config(tmp_path / "gone.yaml")


def test_option_wins_over_the_environment(monkeypatch):
    monkeypatch.setenv("PROXYWATCH_CONFIG", "a.yaml")
    assert (find_config(None), find_config(Path("b.yaml"))) == (Path("a.yaml"), Path("b.yaml"))
