import signal

from tests.support.site import Site, eventually


def test_an_export_that_cannot_be_written_shows_until_a_reload_writes_it(tmp_path):
    site = Site(tmp_path, exports=[{"format": "plain", "path": "plain.txt"}])
    (export := tmp_path / "plain.txt").mkdir()
    with site.running() as daemon:
        error = f"cannot write the export {export}: Is a directory"
        assert eventually(lambda: site.status()["export_errors"]) == [error]
        assert f"problem: {error}" in site.command("status").stdout
        assert "An export is out of date" in site.command("report", "--out", "-").stdout
        assert (daemon.metric("export_success"), daemon.metric("reload_success")) == (0, 1)

        export.rmdir()
        daemon.process.send_signal(signal.SIGHUP)
        eventually(lambda: site.status()["export_errors"] == [])
        assert (daemon.metric("export_success"), export.is_file()) == (1, True)
