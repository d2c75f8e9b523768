import re
import subprocess

import requests

from tests.support.console import text_of
from tests.support.deployment import COMMAND, eventually, free_port


def test_the_demo_opens_the_console_on_a_week_with_something_to_do_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    line = [*COMMAND, "demo", "--serve", "--port", str(free_port())]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as demo, requests.Session() as browser:
        try:
            url, password = (demo.stdout.readline().split()[-1] for _ in range(2))
            browser.trust_env = False
            token = re.search(r'name="csrf_token" value="(.*?)"', browser.get(url).text)[1]
            browser.post(f"{url}/login", {"csrf_token": token, "name": "admin", "password": password})
            today = eventually(lambda: "Healthy" in (text := text_of(browser.get(url))) and text)
            assert re.search(r"[1-9] urgent alerts 1 machine to check [1-9]\d* proposals to review", today)
            assert list(tmp_path.iterdir())
        finally:
            demo.terminate()
    assert (demo.returncode, list(tmp_path.iterdir())) == (0, [])
