"""`proxywatch demo`."""

import json
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from proxywatch.base.errors import InputError
from proxywatch.base.words import as_confidence, counted
from proxywatch.cli.demo_log import REFUSED_SITE, make_log
from proxywatch.config.load import load_config
from proxywatch.review.proposals import read_pending
from proxywatch.service.log import silence_logging
from proxywatch.service.replay import replay

_CONFIG = """\
sources:
  - path: logs/ISALOG_*_WEB_*.w3c
blocklists: [blocklists/*.txt]
"""

_NEXT = """
Next, on your own logs. Write a proxywatch.yaml like this one:

{config}
and run:

    {command} check --config proxywatch.yaml           # can it read them?
    {command} train --config proxywatch.yaml           # learn what is ordinary here
    {command} replay --config proxywatch.yaml LOG...   # or `run`, to follow them
    {command} proposals list --config proxywatch.yaml"""


def demo(
    keep: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Work in this new folder, to try other commands on it.")
    ] = None,
    serve: Annotated[bool, typer.Option("--serve", help="Open the web console on a made-up week instead.")] = False,
    port: Annotated[int, typer.Option(min=1, max=65_535, metavar="N", help="For --serve, on 127.0.0.1.")] = 9478,
) -> None:
    with _folder(keep) as folder:
        if serve:
            from proxywatch.cli.demo_week import serve_week

            signals = serve_week(folder, port)
        else:
            _show(folder)
    if serve:
        signals.leave()


@contextmanager
def _folder(keep: Path | None) -> Iterator[Path]:
    if keep:
        try:
            keep.mkdir(parents=True)
        except OSError as error:
            raise InputError(f"cannot create the folder {keep}: {error.strerror}") from None
        yield keep
        print(f"\nThis demo's config is {keep / 'proxywatch.yaml'}.", flush=True)
    else:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)


def _show(folder: Path) -> None:
    log = folder / "logs/ISALOG_20061214_WEB_000.w3c"
    files = {
        log: make_log(),
        folder / "blocklists/piracy.txt": f"{REFUSED_SITE}\n",
        folder / "proxywatch.yaml": _CONFIG,
    }
    for path, text in files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    config = load_config(folder / "proxywatch.yaml")
    silence_logging()
    result = replay(config, [log])
    print(f"Replayed a made-up day at a college: {counted(result.lines, 'line')}, with only {REFUSED_SITE} listed.")

    print(f"\n{counted(result.alerts, 'alert')}:")
    for alert in map(json.loads, config.alert_log.read_text().splitlines()):
        _print_entry(f"{alert['time']}  {alert['severity']}  {alert['client']} -> {alert['site']}", alert["reason"])
    print(f"\n{counted(result.proposals, 'proposal')} for the blocklist, from the minutes around an alert:")
    for proposal in read_pending(config):
        seen_as = ", ".join([*proposal.hosts, *proposal.addresses])
        confidence = as_confidence(proposal.confidence)
        _print_entry(f"{proposal.target}  confidence {confidence}  ({seen_as})", proposal.reason)
    command = sys.argv[0] if sys.argv[0].startswith(".") else "proxywatch"
    print(_NEXT.format(config=textwrap.indent(_CONFIG, "    "), command=command))


def _print_entry(headline: str, reason: str) -> None:
    print(f"  {headline}")
    print(textwrap.fill(reason, 100, initial_indent="      ", subsequent_indent="      "))
