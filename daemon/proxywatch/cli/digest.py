"""`proxywatch digest`."""

import json

from proxywatch.cli.options import ConfigOption, JsonOption, SinceOption, read_span, required_config
from proxywatch.cli.terminal import Styled, Terminal
from proxywatch.review.digest import make_digest
from proxywatch.review.messages import Wording


def digest(config: ConfigOption = None, since: SinceOption = "1d", as_json: JsonOption = False) -> None:
    settings, terminal = required_config(config), Terminal()
    found = make_digest(settings, read_span(since))
    if as_json:
        print(json.dumps(found.as_json(), indent=2))
        return
    title, (period, *parts) = Wording(settings.zone, name_people=True, defanged=False).digest(found)
    terminal.say(Styled(title, "bold"))
    terminal.say(Styled(period.heading, "dim"))
    for heading, lines in parts:
        terminal.heading(heading if lines else Styled(heading, "dim"))
        for line in lines:
            terminal.say(line, indent=2)
