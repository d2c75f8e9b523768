"""The loop of `serve`: it follows the config, sends notifications, and expires the record of looks."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from proxywatch.base.errors import ProxywatchError
from proxywatch.config.load import load_config
from proxywatch.config.schema import Config
from proxywatch.service.log import log
from proxywatch.service.notifier import Notifier
from proxywatch.service.systemd import Signals, notify
from proxywatch.service.targets import check_targets
from proxywatch.store.lock import sole_server
from proxywatch.store.looks import expire_looks

_TICK = 0.5
_EXPIRE_EVERY = 3600.0
_NEED_A_RESTART = ("state_dir", "web")

# Takes a function that gives the config in force, and serves the console while it is entered.
Console = Callable[[Callable[[], Config]], AbstractContextManager[object]]


class LiveConfig:
    """A file that doesn't load leaves its last good version in force."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._loaded = self._seen = self._stamp()
        self.config = self._load()

    def refresh(self) -> None:
        # A file is taken once it has stopped changing, and not while it is half written.
        before, self._seen = self._seen, self._stamp()
        if before != self._seen or self._seen == self._loaded:
            return
        self._loaded = self._seen
        try:
            config = self._load()
        except ProxywatchError as error:
            log.error("reload failed; the last good version stays in force", error=str(error))
            return
        self.config, changed = config.keeping(self.config, _NEED_A_RESTART)
        if changed:
            log.warning("these settings take effect only at a restart", keys=changed)
        log.info("reloaded", targets=[target.name for target in config.notify])

    def _stamp(self) -> bytes | None:
        with suppress(OSError):  # loading it says why
            return self._path.read_bytes()
        return None

    def _load(self) -> Config:
        config = load_config(self._path)
        check_targets(config)
        return config


def serve(config_file: Path, console: Console, signals: Signals) -> None:
    live, notifier = LiveConfig(config_file), Notifier()
    with sole_server(live.config.state_dir) as held:
        expired_at = _expire_looks(live.config)
        with console(lambda: live.config):
            signals.defer()
            log.info("started", targets=[target.name for target in live.config.notify])
            notify("READY=1")
            while not signals.stop:
                held.check()
                notifier.attend(live.config, time.time())
                notify("WATCHDOG=1")
                time.sleep(_TICK)
                live.refresh()
                if time.monotonic() - expired_at > _EXPIRE_EVERY:
                    expired_at = _expire_looks(live.config)
            notifier.wait(_TICK)
    log.info("stopped")


def _expire_looks(config: Config) -> float:
    try:
        expire_looks(config.state_dir, time.time() - config.retention.total_seconds())
    except ProxywatchError as error:
        log.error("old looks could not be deleted; still trying", error=str(error))
    return time.monotonic()
