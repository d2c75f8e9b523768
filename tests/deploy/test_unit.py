import re
import subprocess
from pathlib import Path

import pytest

from proxywatch.config.load import SYSTEM_CONFIG, load_config
from tests.support.programs import needs

ROOT = Path(__file__).parents[2]
UNIT = ROOT / "systemd/proxywatch.service"
SERVE = ROOT / "systemd/proxywatch-serve.service"
CONFIG = load_config(ROOT / "config/proxywatch.yaml")


def run(*words):
    result = subprocess.run(words, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def setting(name, unit=UNIT):
    return re.search(rf"^{name}=(.*)$", unit.read_text(), re.MULTILINE)[1]


@needs("systemd-analyze")
def test_units_verify_without_a_remark():
    units = [*ROOT.glob("systemd/*.service"), *ROOT.glob("systemd/*.path")]
    assert len(units) == 4
    assert "proxywatch" not in run("systemd-analyze", "verify", *units)


@needs("systemd-analyze")
@pytest.mark.parametrize("unit", [UNIT, SERVE], ids=lambda unit: unit.name)
def test_exposure_is_at_most_two(unit):
    report = run("systemd-analyze", "security", "--offline=true", unit)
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


def test_the_daemon_has_no_network_and_both_units_can_write_the_exports_that_squid_is_reloaded_for():
    assert (setting("IPAddressDeny"), setting("IPAddressAllow")) == ("any", "localhost")
    watched = Path(setting("PathChanged", ROOT / "systemd/proxywatch-squid.path"))
    assert f"path: {watched}" in (ROOT / "config/proxywatch.yaml").read_text()
    assert setting("ReadWritePaths") == setting("ReadWritePaths", SERVE) == f"-{watched.parent}"


def test_image_opens_the_ports_that_it_exposes_and_checks(tmp_path):
    image = (ROOT / "Dockerfile").read_text()
    script = re.search(r"sed -i '(.+)'", image)[1]
    (tmp_path / "c.yaml").write_text(run("sed", script, ROOT / "config/proxywatch.yaml"))
    config = load_config(tmp_path / "c.yaml")
    daemon, console = config.metrics.listen, config.web.listen
    assert daemon.host == console.host == "0.0.0.0"
    assert f"EXPOSE {daemon.port} {console.port}\n" in image
    assert re.search(f"port = {console.port} if 'serve' .* else {daemon.port};", image)


def test_debians_two_days_of_squid_logs_become_a_week_once_and_other_settings_stay(tmp_path):
    script, rules = ROOT / "systemd/keep-squid-logs.sh", tmp_path / "squid"
    assert run(script, rules) == ""
    for own in ("\tdaily\n\trotate 20\n", "\tweekly\n\trotate 2\n"):
        rules.write_text(own)
        assert (run(script, rules), rules.read_text()) == ("", own)

    rules.write_text("\tdaily\n\trotate 2\n")
    assert "7 days" in run(script, rules)
    assert re.findall(r"^\trotate (\d+)$", rules.read_text(), re.MULTILINE) == ["7"]
    rules.write_text(set_back := rules.read_text().replace("rotate 7", "rotate 2"))
    assert (run(script, rules), rules.read_text()) == ("", set_back)
