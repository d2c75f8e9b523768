"""Decides when each target is sent what. A cursor moves only once its target has taken the message."""

import math
from concurrent.futures import Future, wait
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from proxywatch.alerts.alert import Alert
from proxywatch.base.errors import ProxywatchError
from proxywatch.base.threads import in_background
from proxywatch.base.times import DAY, from_seconds
from proxywatch.config.schema import Config
from proxywatch.config.serving import Target
from proxywatch.review.alerts import period_of
from proxywatch.review.digest import make_digest
from proxywatch.review.messages import Message
from proxywatch.service.log import log
from proxywatch.service.targets import send, wording_for
from proxywatch.store.alerts import last_alert_number, number_before, urgent_alerts
from proxywatch.store.deliveries import Delivery, read_deliveries, save_deliveries
from proxywatch.store.state import State, reading

# In seconds. A burst is over after _QUIET with no urgent alert. No alert waits longer than _GAP, and no message of
# urgent alerts follows another sooner.
_QUIET, _GAP = 5.0, 45.0
_SOONEST_RETRY, _LATEST_RETRY = 10.0, 300.0


class Notifier:
    """Each target is attended to in a thread of its own, so one that hangs delays no other."""

    def __init__(self) -> None:
        self._senders: dict[str, Sender] = {}
        self._busy: dict[str, Future[None]] = {}

    def attend(self, config: Config, now: float) -> None:
        for key in [key for key, job in self._busy.items() if job.done()]:
            self._busy.pop(key).result()
        if {target.key for target in config.notify} != set(self._senders):
            if self._busy:
                return  # a message in flight may yet move a cursor that is to be handed on
            self._senders = {
                key: self._senders.get(key) or Sender(delivery) for key, delivery in _cursors(config, now).items()
            }
        for target in config.notify:
            if target.key not in self._busy:
                self._busy[target.key] = in_background(partial(self._senders[target.key].attend, target, config, now))

    def wait(self, seconds: float) -> None:
        """A message that is cut off on its way would be sent again at the next start."""
        wait(self._busy.values(), seconds)


def _cursors(config: Config, now: float) -> dict[str, Delivery]:
    """A new URL takes over from one that has gone, so mending a password loses nothing."""
    stored, keys = read_deliveries(config.state_dir), [target.key for target in config.notify]
    gone = {key: delivery for key, delivery in stored.items() if key not in keys}
    with reading(config.state_dir) as state:
        start = min(gone.values(), key=lambda one: one.number, default=Delivery(_start_of_last_day(state), now))
    deliveries = {key: stored.get(key, Delivery(start.number, start.digest_at)) for key in keys}
    save_deliveries(config.state_dir, deliveries, dropping=tuple(gone))
    return deliveries


def _start_of_last_day(state: State | None) -> int:
    period = state and period_of(state, DAY)
    return number_before(state, period.since) if state and period else 0


class Sender:
    """For one target. Times are by the wall clock."""

    def __init__(self, delivery: Delivery) -> None:
        self._delivery = self._saved = delivery
        self._waiting = 0
        self._first_came = self._last_came = self._last_sent = self._retry_at = -math.inf

    def attend(self, target: Target, config: Config, now: float) -> None:
        if now < self._retry_at:
            return
        try:
            self._send_urgent(target, config, now)
            if now >= self._retry_at:
                self._send_digest(target, config, now)
            if self._delivery != self._saved:
                save_deliveries(config.state_dir, {target.key: self._delivery})
                self._saved = self._delivery
        except ProxywatchError as error:  # of the state or the disk; the cursor in memory goes on
            log.error("cannot attend to a target; still trying", target=target.name, error=str(error))
            self._retry_at = now + _GAP

    def _send_urgent(self, target: Target, config: Config, now: float) -> None:
        with reading(config.state_dir) as state:
            last = last_alert_number(state) if state else 0
            if self._delivery.number > last:  # the state is a new one, or from a backup
                self._delivery = replace(self._delivery, number=_start_of_last_day(state))
            alerts = urgent_alerts(state, self._delivery.number) if state and "urgent" in target.send else []
        if alerts:
            if not self._is_due(alerts, now):
                return
            if not self._deliver(target, wording_for(target, config).urgent(alerts), now, is_urgent=True):
                return
            self._last_sent = now
        self._delivery, self._waiting = replace(self._delivery, number=last), 0

    def _is_due(self, alerts: list[Alert], now: float) -> bool:
        if not self._waiting:
            self._first_came = now
        if len(alerts) != self._waiting:
            self._waiting, self._last_came = len(alerts), now
        return now >= max(min(self._last_came + _QUIET, self._first_came + _GAP), self._last_sent + _GAP)

    def _send_digest(self, target: Target, config: Config, now: float) -> None:
        today = datetime.combine(datetime.fromtimestamp(now, config.zone).date(), target.digest_at, config.zone)
        due = (today if today.timestamp() <= now else today - timedelta(days=1)).timestamp()
        if self._delivery.digest_at < due:
            # After days without one, a single digest covers them all.
            span = max(DAY, from_seconds(now - self._delivery.digest_at))
            if "digest" not in target.send or self._deliver(
                target, wording_for(target, config).digest(make_digest(config, span)), now
            ):
                self._delivery = replace(self._delivery, digest_at=now)

    def _deliver(self, target: Target, message: Message, now: float, is_urgent: bool = False) -> bool:
        error = send(target, message, is_urgent)
        if not error:
            log.info("sent", target=target.name, title=message.title)
            self._delivery = replace(self._delivery, sent_at=now, failing_since=None, error=None)
            return True
        if error != self._delivery.error:
            log.error("a target did not take a message; still trying", target=target.name, error=error)
        since = self._delivery.failing_since or now
        self._delivery = replace(self._delivery, failing_since=since, error=error)
        # Ever more seldom, as a mail server may lock an account whose password keeps being wrong.
        self._retry_at = now + min(max(_SOONEST_RETRY, (now - since) / 4), _LATEST_RETRY)
        return False
