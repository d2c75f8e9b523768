"""The alerts that have been raised. They are committed here first, and each consumer takes them from its cursor."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from proxywatch.alerts.alert import Alert
from proxywatch.base.times import DAY, rfc3339
from proxywatch.store.state import EACH, State, as_json

if TYPE_CHECKING:
    from proxywatch.alerts.behaviour.finding import Finding
    from proxywatch.alerts.hit import Chosen


class StoredAlerts:
    def __init__(self, state: State) -> None:
        self._sql = state.sql

    def add(self, chosen: Sequence["Chosen | Finding"], alerts: Sequence[Alert]) -> None:
        sql = """
            INSERT INTO alerts (start, client, site, listed, entry, summary, user, severity, line)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"""
        rows = (
            (*one.filed_as, alert.user, alert.severity, alert.to_line())
            for one, alert in zip(chosen, alerts, strict=True)
        )
        self._sql.executemany(sql, rows)

    def naming(
        self, sites: list[str], machines: list[str], low: int, high: int
    ) -> list[tuple[int, str, str, str, str | None, str]]:
        sql = f"""
            SELECT start, site, entry, client, user, severity FROM alerts INDEXED BY alerts_by_site
            WHERE site IN {EACH} AND client IN {EACH} AND start BETWEEN ? AND ? AND NOT summary AND NOT expired"""
        return self._sql.execute(sql, (as_json(sites), as_json(machines), low, high)).fetchall()

    def each_day_on(self, site: str, entry: str, low: int, high: int) -> list[tuple[int, str]]:
        sql = f"""
            SELECT min(start), max(start), severity FROM alerts
            WHERE site = ? AND entry = ? AND start BETWEEN ? AND ? AND NOT expired
            GROUP BY start / {DAY}, severity"""
        rows = self._sql.execute(sql, (site, entry, low, high))
        return [(start, severity) for *ends, severity in rows for start in ends]

    def by_models_for(self, machine: str, low: int, high: int) -> list[int]:
        sql = """
            SELECT start FROM alerts
            WHERE NOT listed AND client = ? AND start BETWEEN ? AND ? AND entry = '' AND NOT expired"""
        return [start for (start,) in self._sql.execute(sql, (machine, low, high))]

    def findings_on(self, machine: str, kind: str) -> list[int]:
        sql = "SELECT start FROM alerts WHERE NOT listed AND client = ? AND entry = ? AND NOT expired"
        return [start for (start,) in self._sql.execute(sql, (machine, kind))]

    def take_unreported(self, key: tuple[str, str, str, str]) -> int:
        rows = "FROM unreported WHERE (site, name, client, user) = (?, ?, ?, ?)"
        (times,) = self._sql.execute(f"SELECT times {rows}", key).fetchone() or (0,)
        self._sql.execute(f"DELETE {rows}", key)
        return int(times)


def alerts_on(state: State, site: str) -> list[Alert]:
    return _alerts(state, "site = ?", site)


def alerts_at(state: State, address: str) -> list[Alert]:
    return _alerts(state, "json_extract(line, '$.ip') = ?", address)


def _alerts(state: State, where: str, value: str) -> list[Alert]:
    sql = f"SELECT line FROM alerts WHERE {where} ORDER BY start"
    return [Alert.from_line(line) for (line,) in state.sql.execute(sql, (value,))]


def names_in_hits(state: State, wanted: Callable[[str], bool]) -> list[str]:
    """Returns the hosts and list entries of the wanted sites that are in an alert, or held back or waiting."""
    sql = "SELECT DISTINCT site FROM alerts UNION SELECT DISTINCT site FROM held UNION SELECT site FROM waiting"
    sites = [site for (site,) in state.sql.execute(sql) if wanted(site)]
    sql = f"""
        SELECT json_extract(line, '$.host') FROM alerts WHERE site IN {EACH}
        UNION SELECT json_extract(hit, '$.host') FROM waiting WHERE site IN {EACH}
        UNION SELECT name FROM held WHERE client != '' AND site IN {EACH}"""
    return [name for (name,) in state.sql.execute(sql, [as_json(sites)] * 3) if name]


def drop_hits_on(state: State, names: list[str]) -> None:
    """Drops all that name a person. What an alert held back goes with it, though it may be under a wider entry."""
    own, listed = f"FROM alerts WHERE json_extract(line, '$.host') IN {EACH}", as_json(names)
    of_alerts = f"SELECT site, iif(listed, entry, json_extract(line, '$.host')) {own}"
    for table in ("held", "unreported"):
        sql = f"DELETE FROM {table} WHERE client != '' AND (name IN {EACH} OR (site, name) IN ({of_alerts}))"
        state.sql.execute(sql, (listed, listed))
    state.sql.execute(f"DELETE FROM waiting WHERE json_extract(hit, '$.host') IN {EACH}", (listed,))
    state.sql.execute(f"DELETE {own}", (listed,))


def findings_since(state: State, since: int) -> list[tuple[str, Alert]]:
    """Returns the alerts on behaviour, each with its machine."""
    sql = """
        SELECT client, line FROM alerts INDEXED BY model_alerts
        WHERE NOT listed AND entry != '' AND start >= ? ORDER BY start"""
    return [(machine, Alert.from_line(line)) for machine, line in state.sql.execute(sql, (since,))]


def last_alert_number(state: State) -> int:
    """It never falls, even when that alert is deleted."""
    return int(
        state.sql.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'alerts'").fetchone()[0]
    )


def number_before(state: State, time: int) -> int:
    """Returns a number that all the alerts since this time come after."""
    (first,) = state.sql.execute("SELECT min(number) FROM alerts WHERE start >= ?", (time,)).fetchone()
    return last_alert_number(state) if first is None else int(first) - 1


def latest_alerts(
    state: State,
    after: int = 0,
    since: int | None = None,
    with_info: bool = True,
    only_urgent: bool = False,
    word: str = "",
) -> Iterator[Alert]:
    """Gives those numbered after `after`, the last in the alert log first. `word` is in each line, in any case."""
    # Searching a line takes a fraction of the time that parsing it would. A quote inside a value is escaped.
    sql = """
        SELECT line FROM alerts
        WHERE number > ?1 AND (?3 OR severity != 'info')
            AND (?2 IS NULL OR substr(line, instr(line, '"time": "') + 9, 19) >= ?2)
            AND (NOT ?4 OR instr(line, '"urgent": true')) AND (?5 = '' OR line LIKE '%' || ?5 || '%')
        ORDER BY number DESC"""
    earliest = None if since is None else rfc3339(max(since, 0))[:19]
    return (
        Alert.from_line(line) for (line,) in state.sql.execute(sql, (after, earliest, with_info, only_urgent, word))
    )


def urgent_alerts(state: State, after: int = 0, since: int | None = None) -> list[Alert]:
    """Returns them in the order of the alert log."""
    return list(latest_alerts(state, after, since, with_info=False, only_urgent=True))[::-1]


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
