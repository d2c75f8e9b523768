import re
import subprocess
from pathlib import Path

from proxywatch.config.load import SYSTEM_CONFIG, load_config
from tests.support.programs import needs

ROOT = Path(__file__).parents[2]
UNIT = ROOT / "systemd/proxywatch.service"
CONFIG = load_config(ROOT / "config/proxywatch.yaml")


def run(*words):
    result = subprocess.run(words, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def setting(name):
    return re.search(rf"^{name}=(.*)$", UNIT.read_text(), re.MULTILINE)[1]


@needs("systemd-analyze")
def test_unit_verifies_without_a_remark():
    assert UNIT.name not in run("systemd-analyze", "verify", UNIT)


@needs("systemd-analyze")
def test_exposure_is_at_most_two():
    report = run("systemd-analyze", "security", "--offline=true", UNIT)
    assert float(re.search(r"exposure level for \S+ ([\d.]+)", report)[1]) <= 2.0


@needs("systemd-sysusers")
def test_sysusers_makes_the_user_of_the_unit(tmp_path):
    (tmp_path / "etc").mkdir()
    said = run("systemd-sysusers", "--dry-run", f"--root={tmp_path}", ROOT / "systemd/proxywatch.sysusers")
    assert f"Creating user '{setting('User')}'" in said


def test_unit_and_image_can_write_where_the_config_says():
    written = [str(CONFIG.state_dir), str(CONFIG.alert_log.parent)]
    assert written == [f"/var/lib/{setting('StateDirectory')}", f"/var/log/{setting('LogsDirectory')}"]
    assert f"PROXYWATCH_CONFIG={SYSTEM_CONFIG}" in setting("Environment")
    volumes = re.search(r"^VOLUME (.*)$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)[1]
    assert re.findall(r'"(.+?)"', volumes) == written


def test_image_opens_the_metrics_port_that_it_exposes_and_checks():
    image, port = (ROOT / "Dockerfile").read_text(), CONFIG.metrics.listen.port
    before, after = re.search(r"sed -i 's/(.+)/(.+)/'", image).groups()
    assert before in (ROOT / "config/proxywatch.yaml").read_text()
    assert after == f"listen: 0.0.0.0:{port}"
    assert f"EXPOSE {port}\n" in image
    assert f"HTTPConnection('127.0.0.1', {port})" in image
