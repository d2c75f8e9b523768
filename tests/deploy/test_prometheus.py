import json
import re
import subprocess
import urllib.parse
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml

from proxywatch.service.metrics import Metrics
from tests.support.deployment import Deployment, eventually, fetch, free_port
from tests.support.lines import HEADER, append, tmg
from tests.support.programs import needs

ROOT = Path(__file__).parents[2]
RULES = ROOT / "config/prometheus/rules.yml"
RULE_TESTS = RULES.with_name("rules.test.yml")
ALERTS = yaml.safe_load(RULES.read_text())["groups"][0]["rules"]
PANELS = json.loads((ROOT / "config/grafana/dashboard.json").read_text())["panels"]


@contextmanager
def prometheus(folder, target):
    """Gives a function that evaluates a query."""
    job = {"job_name": "proxywatch", "static_configs": [{"targets": [target]}]}
    config = {"global": {"scrape_interval": "1s"}, "scrape_configs": [job], "rule_files": [str(RULES)]}
    (folder / "prometheus.yml").write_text(json.dumps(config))
    port = free_port()
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", f"--web.listen-address=127.0.0.1:{port}"]

    def query(expression):
        with suppress(OSError):  # until it is up
            return json.loads(fetch(port, f"/api/v1/query?query={urllib.parse.quote(expression)}"))["data"]["result"]

    with subprocess.Popen(["prometheus", *flags], cwd=folder, stderr=subprocess.DEVNULL) as server:
        try:
            yield query
        finally:
            server.kill()


@needs("promtool")
def test_rules_pass_their_own_tests():
    result = subprocess.run(["promtool", "test", "rules", RULE_TESTS], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert {rule["alert"] for rule in ALERTS} == set(re.findall(r"alertname: (\w+)", RULE_TESTS.read_text()))


def test_manual_names_every_metric_and_rule():
    manual = (ROOT / "docs/metrics.md").read_text()
    names = [family.name for family in Metrics().registry.collect() if family.name.startswith("proxywatch_")]
    names = [name.removeprefix("proxywatch_") for name in names] + [rule["alert"] for rule in ALERTS]
    assert [name for name in names if not re.search(f"`{name}(_total|_info)?`", manual)] == []


@needs("prometheus", "promtool")
def test_prometheus_scrapes_the_daemon_and_answers_every_query_of_the_dashboard(tmp_path):
    school = Deployment(tmp_path, notify=["json://127.0.0.1:9"])  # for its series; nothing is sent
    log = school.logs / "web.w3c"
    log.write_text(HEADER)
    with prometheus(tmp_path, f"127.0.0.1:{school.port}") as query, school.running() as daemon:
        append(log, tmg(60, "mp3fine.example", user="CAMPUS\\asha") + tmg(70, "www.news.example") + "half a line\n")
        eventually(lambda: query("count_over_time(proxywatch_lines_total[5m]) > 1 and proxywatch_open_windows"), 120)
        exposed = daemon.get("/metrics")

        for expression in (target["expr"] for panel in PANELS for target in panel["targets"]):
            assert query(expression.replace("$instance", ".*").replace("$__rate_interval", "5m")), expression
        for name in set(re.findall(r"proxywatch_\w+", " ".join(rule["expr"] for rule in ALERTS))):
            assert query(name), name
        counts = {
            "lines_total": "3",
            "lines_rejected_total": "1",
            "new_destinations_total": "2",
            'score_count{model="bpn"}': "2",
            'alerts_total{cause="blocklist", severity="high"}': "1",
        }
        assert {name: query(f"sum(proxywatch_{name})")[0]["value"][1] for name in counts} == counts

    assert not re.search(r"asha|10\.0\.0\.7|\.example|web\.w3c", exposed)
    subprocess.run(["promtool", "check", "metrics"], input=exposed, text=True, check=True)
