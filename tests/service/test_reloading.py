import signal
import threading
from contextlib import contextmanager
from itertools import count

from tests.support.deployment import Deployment, eventually
from tests.support.lines import HEADER, append, tmg


@contextmanager
def steady_traffic(log):
    """Gives the list of the lines written so far."""
    written, done = [], threading.Event()

    def write():
        for number in count():
            written.append(tmg(100, f"www{number}.news.example", client="10.0.9.9"))
            append(log, written[-1])
            if done.wait(0.01):
                return

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield written
    finally:
        done.set()
        writer.join()


def test_edits_take_effect_with_no_line_lost_and_windows_kept(tmp_path):
    school = Deployment(tmp_path, thresholds={"bpn": 1, "detectors": 1, "proposal": 0})
    log, second = school.logs / "web.w3c", tmp_path / "second.w3c"
    log.write_text(HEADER)
    with school.running() as daemon:
        append(log, tmg(60, "mp3fine.example", denied=True))
        eventually(lambda: daemon.metric("open_windows") == 1)

        with steady_traffic(log) as traffic:
            daemon.process.send_signal(signal.SIGHUP)
            daemon.wait_for('["config", "lists", "model", "decisions"]')

            school.configure(window={"after": "soon"})
            eventually(lambda: daemon.metric("reload_success") == 0)
            daemon.wait_for("window.after: expected a duration")

            second.write_text(HEADER + tmg(105, "casino.example", client="10.0.0.3"))
            (tmp_path / "gambling.txt").write_text("casino.example\n")
            sources = [{"path": "logs/*.w3c"}, {"path": "second.w3c"}]
            school.configure(window={}, sources=sources, blocklists=["*.txt"], metrics={"listen": "off"})
            eventually(lambda: daemon.metric("reload_success") == daemon.metric("restart_needed") == 1)
            daemon.wait_for("only at a restart")
            append(second, tmg(110, "casino.example", client="10.0.0.8"))

        append(log, tmg(120, "www.mp3songs.example") + tmg(130, "www.mp3songs.example", mime="audio/mpeg", size=9**7))
        eventually(lambda: "mp3songs.example" in school.proposals())
        assert daemon.stop() == 0
    assert school.lines_read() == len(traffic) + 5
    assert school.told("site", "client") == [("mp3fine.example", "10.0.0.7"), ("casino.example", "10.0.0.8")]


def test_correcting_a_path_that_matched_nothing_does_not_alert_on_the_past(tmp_path):
    school = Deployment(tmp_path, sources=[{"path": "lgos/*"}])
    log = school.logs / "web.w3c"
    log.write_text(HEADER + tmg(60, "mp3fine.example", client="10.0.0.1"))
    with school.running() as daemon:
        school.configure(sources=[{"path": "logs/*"}])
        daemon.wait_for('"parts": ["config"]')
        append(log, tmg(70, "mp3fine.example", client="10.0.0.2"))
        assert [alert["client"] for alert in eventually(school.alerts)] == ["10.0.0.2"]
        eventually(lambda: daemon.metric("source_problems") == 0)
        assert "lgos" not in daemon.get("/metrics")
