import os
import signal
import subprocess
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.support.deployment import COMMAND, open_once_read


def run(*words, env=(), **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run([*COMMAND, *words], text=True, env=os.environ | dict(env), timeout=120, **options)


def test_version_is_the_package_version():
    assert run("--version").stdout == f"proxywatch {version('proxywatch')}\n"


def test_shell_completes_a_command():
    asked = {"_PROXYWATCH_COMPLETE": "complete_bash", "COMP_WORDS": "proxywatch sta", "COMP_CWORD": "1"}
    assert run(env=asked).stdout.split() == ["status"]


def test_bad_config_is_one_line_and_status_two():
    result = run("status", "--config", "/nonexistent/c.yaml")
    assert result.returncode == 2
    assert result.stderr == "proxywatch: cannot read the config /nonexistent/c.yaml: No such file or directory\n"


@pytest.mark.parametrize("word", ["--help", "--version"])
def test_closed_pipe_is_silent(word):
    reader, writer = os.pipe()
    os.close(reader)
    result = run(word, stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (1, "")


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="there is no /dev/full")
def test_full_disk_under_the_output_is_explained():
    with Path("/dev/full").open("w") as full:
        result = run("--version", stdout=full)
    assert (result.returncode, result.stderr) == (1, "proxywatch: No space left on device\n")


def test_ctrl_c_is_silent(tmp_path):
    config = tmp_path / "c.yaml"
    os.mkfifo(config)
    # A shell that ran the tests in the background has left SIGINT ignored.
    process = subprocess.Popen(
        [*COMMAND, "status", "--config", config],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with process, open_once_read(config):
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read().strip(), process.wait()) == (b"", 130)
