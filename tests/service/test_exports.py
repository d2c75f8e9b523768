from tests.support.deployment import Deployment, eventually


def test_an_export_that_cannot_be_written_shows_until_a_retry_writes_it(tmp_path):
    school = Deployment(tmp_path, exports=[{"format": "plain", "path": "plain.txt"}])
    (export := tmp_path / "plain.txt").mkdir()
    with school.running() as daemon:
        error = f"cannot write the export {export}: Is a directory"
        assert eventually(lambda: school.status()["export_errors"]) == [error]
        assert f"problem: {error}" in school.command("status").stdout
        assert "An export is out of date" in school.command("report", "--out", "-").stdout
        assert (daemon.metric("export_success"), daemon.metric("reload_success")) == (0, 1)

        export.rmdir()
        eventually(lambda: school.status()["export_errors"] == [])
        assert (daemon.metric("export_success"), export.is_file()) == (1, True)
        assert daemon.log().count(error) == 1
