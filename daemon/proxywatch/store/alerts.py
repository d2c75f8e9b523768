"""The alerts that have been raised. They are committed here first, and each consumer takes them from its cursor."""

from proxywatch.alerts.alert import Alert
from proxywatch.base.times import DAY, rfc3339
from proxywatch.store.state import EACH, State, as_json


class StoredAlerts:
    def __init__(self, state: State) -> None:
        self._sql = state.sql

    def add(self, alerts: list[Alert]) -> None:
        rows = [
            (one.start, one.client, one.user, one.site, one.severity, "blocklist" in one.detected_by, one.to_line())
            for one in alerts
        ]
        self._sql.executemany("INSERT INTO alerts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, 0)", rows)

    def on(self, sites: list[str], low: int, high: int) -> list[tuple[int, str, str | None, str, str]]:
        sql = f"""
            SELECT start, client, user, site, severity FROM alerts
            WHERE site IN {EACH} AND start BETWEEN ? AND ? AND NOT expired"""
        return self._sql.execute(sql, (as_json(sites), low, high)).fetchall()

    def each_day_on(self, site: str, low: int, high: int) -> list[tuple[int, str]]:
        sql = f"""
            SELECT min(start), max(start), severity FROM alerts
            WHERE site = ? AND start BETWEEN ? AND ? AND NOT expired
            GROUP BY start / {DAY}, severity"""
        return [(start, severity) for *ends, severity in self._sql.execute(sql, (site, low, high)) for start in ends]

    def by_models_for(self, client: str, low: int, high: int) -> list[int]:
        sql = "SELECT start FROM alerts WHERE NOT listed AND client = ? AND start BETWEEN ? AND ? AND NOT expired"
        return [start for (start,) in self._sql.execute(sql, (client, low, high))]


def alerts_on(state: State, site: str) -> list[Alert]:
    return _alerts(state, "site = ?", site)


def alerts_at(state: State, address: str) -> list[Alert]:
    return _alerts(state, "json_extract(line, '$.ip') = ?", address)


def _alerts(state: State, where: str, value: str) -> list[Alert]:
    sql = f"SELECT line, start FROM alerts WHERE {where} ORDER BY start"
    return [Alert.from_line(*row) for row in state.sql.execute(sql, (value,))]


def last_alert_number(state: State) -> int:
    return int(state.sql.execute("SELECT coalesce(max(number), 0) FROM alerts").fetchone()[0])


def latest_alerts(state: State, after: int, since: int | None, with_info: bool, most: int | None) -> list[Alert]:
    """Returns, in the order of the alert log, the last `most` of those numbered after `after`."""
    sql = """
        SELECT line, start FROM alerts
        WHERE number > ?1 AND (?3 OR severity != 'info') AND (?2 IS NULL OR json_extract(line, '$.time') >= ?2)
        ORDER BY number DESC LIMIT ?4"""
    # Cut at the second, so that it sorts before that second with or without a fraction.
    earliest = None if since is None else rfc3339(max(since, 0))[:19]
    return [Alert.from_line(*row) for row in state.sql.execute(sql, (after, earliest, with_info, most or -1))][::-1]


class Cursor:
    """How far one consumer has got. It takes alerts, hands them on, and only then moves, so a kill loses none."""

    def __init__(self, state: State, consumer: str) -> None:
        self._state = state
        self._consumer = consumer

    @property
    def number(self) -> int:
        sql = "SELECT number FROM cursors WHERE consumer = ?"
        return int((self._state.sql.execute(sql, (self._consumer,)).fetchone() or (0,))[0])

    def ahead(self) -> list[tuple[int, str]]:
        """Returns the number and line of each alert that is yet to be taken."""
        sql = "SELECT number, line FROM alerts WHERE number > ? ORDER BY number"
        return self._state.sql.execute(sql, (self.number,)).fetchall()

    def move_to(self, number: int) -> None:
        self._state.sql.execute("REPLACE INTO cursors VALUES (?, ?)", (self._consumer, number))
