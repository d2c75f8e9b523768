"""The alerts that have been raised. They are committed here first, and go to the alert log afterwards."""

from proxywatch.detect.alerts import Alert
from proxywatch.store.frames import EACH, as_json
from proxywatch.store.state import State
from proxywatch.times import DAY


class StoredAlerts:
    def __init__(self, state: State) -> None:
        self._sql = state.sql

    def add(self, alerts: list[Alert]) -> None:
        rows = [
            (one.start, one.client, one.user, one.site, one.severity, "blocklist" in one.detected_by, one.to_line())
            for one in alerts
        ]
        self._sql.executemany("INSERT INTO alerts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", rows)
        self._sql.executemany("INSERT INTO undelivered VALUES (?)", [row[-1:] for row in rows])

    def on(self, sites: list[str], low: int, high: int) -> list[tuple[int, str, str | None, str, str]]:
        sql = f"SELECT start, client, user, site, severity FROM alerts WHERE site IN {EACH} AND start BETWEEN ? AND ?"
        return self._sql.execute(sql, (as_json(sites), low, high)).fetchall()

    def each_day_on(self, site: str, low: int, high: int) -> list[tuple[int, str]]:
        sql = f"""
            SELECT min(start), max(start), severity FROM alerts WHERE site = ? AND start BETWEEN ? AND ?
            GROUP BY start / {DAY}, severity"""
        return [(start, severity) for *ends, severity in self._sql.execute(sql, (site, low, high)) for start in ends]

    def by_models_for(self, client: str, low: int, high: int) -> list[int]:
        sql = "SELECT start FROM alerts WHERE NOT listed AND client = ? AND start BETWEEN ? AND ?"
        return [start for (start,) in self._sql.execute(sql, (client, low, high))]
