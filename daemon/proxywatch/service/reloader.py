"""Reloads the config, lists, model and decisions when they are saved, or on SIGHUP.

Loading happens in a thread, as a large list takes seconds. Each part that fails keeps its last good version.
"""

import queue
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from proxywatch.base.errors import ProxywatchError
from proxywatch.base.globs import files_within
from proxywatch.base.threads import in_background
from proxywatch.base.times import TimeBudget
from proxywatch.config.load import load_config
from proxywatch.config.schema import Config
from proxywatch.engine.criteria import Criteria
from proxywatch.lists.finding import USAGE
from proxywatch.lists.last_good import acceptance_mark
from proxywatch.lists.lists import Lists
from proxywatch.models.model import Model
from proxywatch.store.alert_log import check_writable
from proxywatch.store.decisions import read_history

_POLL = 0.5
_CHECKING_SHARE = 1 / 400  # of the time, however many lists and decisions there are
_NEED_A_RESTART = ("state_dir", "metrics")


@dataclass(frozen=True)
class Reloaded:
    criteria: Criteria
    parts: list[str]  # those that were loaded
    errors: list[str]  # of all the parts that are failing
    need_restart: list[str]  # keys


def stamp(config_file: Path, config: Config) -> dict[str, object]:
    """Returns, for each part, a value that changes when the part does."""

    def of(*patterns: Path) -> object:
        stats = {name: status for pattern in patterns for name, status in files_within(pattern).items()}
        return patterns, {name: (one.st_ino, one.st_size, one.st_ctime_ns) for name, one in stats.items()}

    lists = [*(blocklist.path for blocklist in config.blocklists), *config.allowlists]
    usages = (pattern.parent / USAGE for pattern in lists)
    history = read_history(config.state_dir)
    return {
        "config": of(config_file),
        "lists": (config.blocklists, of(*lists, *usages, acceptance_mark(config.state_dir))),
        "model": of(config.model_path),
        "decisions": (history, history.in_force()),  # an allowance runs out unannounced
    }


class Reloader:
    """`loaded` is the stamp from before the criteria were loaded."""

    def __init__(self, config_file: Path, criteria: Criteria, loaded: dict[str, object]) -> None:
        self._results: queue.SimpleQueue[Reloaded] = queue.SimpleQueue()
        self._config_file = config_file
        self._criteria = criteria
        self._loaded = loaded
        self._errors: dict[str, str] = {}
        self._need_restart: list[str] = []
        self._stopping = False
        self._woken = threading.Event()
        if criteria.problems:
            self._report([])
        self._watching = in_background(self._watch)

    def result(self) -> Reloaded | None:
        if self._watching.done():
            self._watching.result()  # a bug there must not silently end reloading
        return None if self._results.empty() else self._results.get()

    def reload_all(self) -> None:
        self._woken.set()

    def close(self) -> None:
        self._stopping = True
        self._woken.set()

    def _watch(self) -> None:
        previous, pause, checking = self._loaded, _POLL, TimeBudget(_CHECKING_SHARE)
        while True:
            if forced := self._woken.wait(pause):
                self._woken.clear()
            if self._stopping:
                return
            started = time.thread_time()
            current = stamp(self._config_file, self._criteria.config)
            checking.spend(now := time.monotonic(), time.thread_time() - started)
            pause = max(_POLL, checking.due - now) if current == previous else _POLL
            # A file is taken once it has stopped changing, and not while it is half written.
            stable = {part for part, value in current.items() if value == previous[part] != self._loaded[part]}
            if forced or stable:
                self._reload(current, set(current) if forced else stable)
            previous = current

    def _reload(self, current: dict[str, object], due: set[str]) -> None:
        loaders: dict[str, Callable[[Criteria], Criteria]] = {
            "config": self._with_config,
            "lists": lambda criteria: replace(criteria, listed_in_files=Lists.for_config(criteria.config, save=True)),
            "model": lambda criteria: replace(criteria, model=Model.for_path(criteria.config.model_path)),
            "decisions": Criteria.with_decisions,
        }
        parts = []
        for part, load in loaders.items():
            if part in due:
                self._loaded = self._loaded | {part: current[part]}
                try:
                    self._criteria = load(self._criteria)
                    self._errors.pop(part, None)
                    parts.append(part)
                except ProxywatchError as error:
                    self._errors[part] = str(error)
                if part == "config":  # it may name other files now
                    current = stamp(self._config_file, self._criteria.config)
                    due = due | {other for other in current if current[other] != self._loaded[other]}
        self._report(parts)

    def _report(self, parts: list[str]) -> None:
        errors = [*self._errors.values(), *self._criteria.problems]
        self._results.put(Reloaded(self._criteria, parts, errors, self._need_restart))

    def _with_config(self, criteria: Criteria) -> Criteria:
        config = load_config(self._config_file)
        if config.alert_log != criteria.config.alert_log:
            check_writable(config.alert_log)
        config, self._need_restart = config.keeping(criteria.config, _NEED_A_RESTART)
        return replace(criteria, config=config)
