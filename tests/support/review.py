"""A site with something to review, and its commands run in this process."""

import json

from typer.testing import CliRunner

from proxywatch.base.errors import InputError
from proxywatch.cli.app import app_for
from tests.support.deployment import Deployment
from tests.support.lines import tmg

HOSTILE = "\x1b[2J[bold]<script>document.title='ran'</script><img src=x>\u202e"
PROPOSED = {"songbox.example", "mp3fine2.example", "mp3-fine.test"}


def looks_elsewhere(at, host, client, user="anonymous", size=9_000_000):
    """Someone is refused the listed site, searches, and downloads from `host`."""
    return [
        tmg(at, "www.mp3fine.example", client, user, denied=True),
        tmg(at + 10, "www.bing.com", client, user),
        tmg(at + 20, host, client, user, referer="www.bing.com"),
        tmg(at + 30, host, client, user, referer=host, mime="audio/mpeg", size=size),
    ]


def a_morning(user="CAMPUS\\asha"):
    return [
        *looks_elsewhere(30_000, "dl.songbox.example", "10.0.0.7", user),
        *looks_elsewhere(34_000, "www.songbox.example", "10.0.0.8", size=5_000_000),
        *looks_elsewhere(38_000, "mp3fine2.example", "10.0.0.9"),
        *looks_elsewhere(42_000, "mp3-fine.test", "10.0.0.10"),
        *(tmg(46_000 + 60 * minute, "news.example", "10.0.0.11") for minute in range(9)),
    ]


class Office(Deployment):
    def __init__(self, folder, **settings):
        listed = "mp3fine.example", "songbox1.test"
        super().__init__(folder, **{"listed": listed, "allowlists": ["allowed.txt"], **settings})
        self.allowlist()

    def allowlist(self, *names):
        (self.folder / "allowed.txt").write_text("".join(f"{name}\n" for name in names))

    def invoke(self, *words, keys=None):
        return CliRunner().invoke(app_for(), [*map(str, words), "--config", str(self.config_file)], input=keys)

    def ask(self, *words, keys=None):
        result = self.invoke(*words, keys=keys)
        assert result.exit_code == 0, result.exception
        return result.stdout

    def refusal(self, *words):
        error = self.invoke(*words).exception
        assert isinstance(error, InputError), error
        return str(error)

    def pending(self):
        """Returns which of the morning's three are."""
        return PROPOSED & {proposal["target"] for proposal in json.loads(self.ask("proposals", "list", "--json"))}

    def approve(self, *targets):
        self.ask("proposals", "approve", "--unseen", *targets)

    def exported(self, format="plain"):
        return [line for line in self.ask("export", "--format", format).splitlines() if not line.startswith("#")]
