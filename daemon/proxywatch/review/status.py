"""The facts that `status` shows, from the state and from the files as they are now."""

import time
from pathlib import Path
from typing import Any

from proxywatch.base.errors import ProxywatchError
from proxywatch.base.globs import find_files
from proxywatch.base.times import DAY, SECOND, from_rfc3339, from_seconds, in_words, rfc3339
from proxywatch.config.schema import Config, Source
from proxywatch.models.file import read_info
from proxywatch.review.proposals import pending_proposals
from proxywatch.store.alerts import urgent_alerts
from proxywatch.store.decisions import read_history
from proxywatch.store.deliveries import read_deliveries
from proxywatch.store.lock import has_server, has_writer
from proxywatch.store.state import read_bookmarks, reading
from proxywatch.tail.compression import SUFFIXES

_COUNTS = ("lines_read", "lines_rejected", "destinations", "alerts", "losses", "over_limits")


def read_status(config: Config) -> dict[str, Any]:
    with reading(config.state_dir) as state:
        counts, notes = (state.counts(), state.notes()) if state else ({}, {})
        offsets = {bookmark["path"]: bookmark["offset"] for bookmark in (read_bookmarks(state) if state else ())}
        pending = len(pending_proposals(state, config))
    running, daemon = has_writer(config.state_dir), notes.get("daemon", {})
    offsets |= daemon.get("copies", {})
    # What troubled a daemon that has stopped may have been mended since.
    troubles = daemon if running else {}
    sources = [_source(source, offsets, notes.get("rejected_shares", {}), troubles) for source in config.sources]
    model = _model(config.model_path)
    unreadable = list(filter(None, [read_history(config.state_dir).problem, model["error"]]))
    return {
        "running": running,
        **{name: counts.get(name, 0) for name in _COUNTS},
        "proposals_pending": pending,
        "open_windows": notes.get("open_windows", 0),
        "log_time": rfc3339(notes["log_time"]) if "log_time" in notes else None,
        "lag_bytes": sum(source["lag_bytes"] for source in sources),
        "file_errors": unreadable,
        "reload_errors": troubles.get("reload_errors", []),
        "export_errors": troubles.get("export_errors", []),
        "model": model,
        "sources": sources,
        "serving": has_server(config.state_dir),
        "notify": notify_status(config),
    }


def _model(path: Path) -> dict[str, Any]:
    try:
        model = read_info(path)
    except ProxywatchError as error:
        return {"starter": False, "trained_at": None, "age_seconds": None, "untrained": [], "error": str(error)}
    return {
        "starter": model.starter,
        "trained_at": model.trained_at and model.trained_at.isoformat(timespec="seconds"),
        "age_seconds": model.trained_at and round(time.time() - model.trained_at.timestamp()),
        "untrained": model.untrained,
        "error": None,
    }


def notify_status(config: Config) -> list[dict[str, Any]]:
    """Says how each target of notifications is doing."""
    try:
        return _targets(config) if config.notify else []
    except ProxywatchError as error:
        unknown = dict.fromkeys(("waiting", "sent_at", "failing_since"))
        return [{"name": target.name, **unknown, "error": str(error)} for target in config.notify]


def _targets(config: Config) -> list[dict[str, Any]]:
    deliveries, serving = read_deliveries(config.state_dir), has_server(config.state_dir)
    targets = []
    with reading(config.state_dir) as state:
        for target in config.notify:
            own = deliveries.get(target.key)
            waiting = urgent_alerts(state, own.number) if own and state and "urgent" in target.send else []
            error = own.error if own else "`proxywatch serve` has not taken it up; its log says why"
            times = {name: own and getattr(own, name) for name in ("sent_at", "failing_since")}
            targets.append(
                {"name": target.name, "waiting": len(waiting)}
                | {name: at and rfc3339(from_seconds(at)) for name, at in times.items()}
                | {"error": error if serving else "`proxywatch serve` is not running"}
            )
    return targets


def problems_in(status: dict[str, Any], name_people: bool = True) -> list[str]:
    """Says in sentences what an admin should see to."""
    refusals = [error for error in status["reload_errors"] if error not in status["file_errors"]]
    if refusals and not name_people:
        refusals = ["`proxywatch status` says why"]  # an error may quote the config, which names people
    problems = [] if status["running"] else ["The daemon is not running, so no new lines are read."]
    silent_for = time.time() - from_rfc3339(status["log_time"]) / SECOND if status["log_time"] else 0
    if status["running"] and silent_for > DAY / SECOND:
        problems.append(f"The last line that was read is {in_words(silent_for)} old.")
    return [
        *problems,
        *status["file_errors"],
        *(f"An edit was refused: {error}" for error in refusals),
        *(f"An export is out of date: {error}" for error in status["export_errors"]),
        *(f"{source['path']}: {problem}" for source in status["sources"] for problem in source["problems"]),
        *(f"Nothing reaches {target['name']}: {target['error']}" for target in status["notify"] if target["error"]),
    ]


def _source(
    source: Source, offsets: dict[str, int], shares: dict[str, Any], troubles: dict[str, Any]
) -> dict[str, Any]:
    found = find_files(source.path)
    files: list[dict[str, Any]] = []
    for path, status in sorted(found.stats.items()):
        read = offsets.get(path, 0)
        # An offset past the end is into a compressed file's text, or into a log that the file no longer holds.
        lag = status.st_size - read if read <= status.st_size else 0 if path.endswith(SUFFIXES) else status.st_size
        files.append({"path": path, "size": status.st_size, "lag_bytes": lag})
    lines, rejected = shares.get(str(source.path), (0, 0))
    problems = [*found.problems, *troubles.get("problems", {}).get(str(source.path), [])]
    if rejected * 2 > lines:
        problems.append(f"{rejected / lines:.0%} of its recent lines do not parse; `proxywatch check` says why")
    return {
        "path": str(source.path),
        "files": files,
        "lag_bytes": sum(file["lag_bytes"] for file in files),
        "rejected_share": round(rejected / max(lines, 1), 3),
        "problems": list(dict.fromkeys(problems)),
    }
