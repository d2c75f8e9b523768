"""`proxywatch status`."""

import json
from collections.abc import Iterator
from datetime import tzinfo
from typing import Any

from proxywatch.base.times import from_rfc3339, in_words
from proxywatch.base.words import counted, in_bytes, printable
from proxywatch.cli.options import ConfigOption, JsonOption, required_config
from proxywatch.cli.terminal import to_the_second
from proxywatch.review.status import read_status

_FILES_SHOWN = 5


def status(config: ConfigOption = None, as_json: JsonOption = False) -> None:
    settings = required_config(config)
    facts = read_status(settings)
    print(json.dumps(facts, indent=2) if as_json else "\n".join(map(printable, _describe(facts, settings.zone))))


def _describe(facts: dict[str, Any], zone: tzinfo) -> Iterator[str]:
    def when(text: str) -> str:
        return to_the_second(from_rfc3339(text), zone)

    yield f"Daemon      {'running' if facts['running'] else 'not running'}"
    errors = dict.fromkeys(facts["file_errors"] + facts["reload_errors"] + facts["export_errors"])
    yield from (f"  problem: {error}" for error in errors)
    yield f"Lines       {facts['lines_read']:,} read, {facts['lines_rejected']:,} rejected"
    if facts["log_time"]:
        yield f"Log time    {when(facts['log_time'])}"
    yield f"Alerts      {facts['alerts']:,}"
    yield f"Proposals   {facts['proposals_pending']:,} pending, {counted(facts['open_windows'], 'window')} open"
    if facts["losses"] or facts["over_limits"]:
        yield f"Gaps        data lost {counted(facts['losses'], 'time')}, {facts['over_limits']:,} over a limit"
    model = facts["model"]
    trained = f"trained {in_words(model['age_seconds'])} ago" if model["trained_at"] else "the starter"
    yield f"Model       {'unreadable' if model['error'] else trained}"
    yield from (f"  {sentence}" for sentence in model["untrained"])
    for source in facts["sources"]:
        files = counted(len(source["files"]), "file")
        yield f"Source      {source['path']}: {files}, {in_bytes(source['lag_bytes'])} unread"
        yield from (f"  problem: {problem}" for problem in source["problems"])
        behind = [file for file in source["files"] if file["lag_bytes"]]
        yield from (f"  {file['path']}: {in_bytes(file['lag_bytes'])} unread" for file in behind[:_FILES_SHOWN])
    yield f"Serve       {'running' if facts['serving'] else 'not running'}"
    for target in facts["notify"]:
        sent = f"last sent {when(target['sent_at'])}" if target["sent_at"] else "nothing sent yet"
        waiting = target["waiting"]
        progress = "unknown" if waiting is None else f"{sent}, {counted(waiting, 'urgent alert')} waiting"
        yield f"Notify      {target['name']}: {progress}"
        if target["error"]:
            since = f"failing since {when(target['failing_since'])}: " if target["failing_since"] else ""
            yield f"  problem: {since}{target['error']}"
