"""Finds one person or machine in the state, and erases them from it."""

import json
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from proxywatch.alerts.alert import Alert
from proxywatch.base.errors import InputError, ProxywatchError
from proxywatch.names.addresses import canonical_address, canonical_range
from proxywatch.names.clients import ClientSet
from proxywatch.store.state import EACH, State, as_json

# A column with one of these names holds a client's address, or its id if it is an INTEGER. Tables are searched by
# their columns, so that a new table is erased from without being named here.
CLIENT_COLUMNS = ("client", "address", "machine")
USER_COLUMN = "user"
_CHECKPOINT_ATTEMPTS = 6  # each waits ten seconds for readers


class Person:
    """A user, matched as in the config, or an address. An address is in every network unless one comes before it."""

    def __init__(self, text: str) -> None:
        text = text.strip()
        network, slash, address = text.rpartition("/")
        canonical = canonical_address(address)
        if not text or not text.isprintable() or (not canonical and canonical_range(text)):
            raise InputError(f"expected one user or address, such as asha or 10.0.4.36, found {text!r}")
        self.is_address = canonical is not None
        self.name = f"{network}{slash}{canonical}" if canonical else text
        self._users = ClientSet([] if canonical else [text])

    def is_at(self, machine: str) -> bool:
        # Squid can be told to log its clients' names.
        return self.name.casefold() in (machine.casefold(), machine.rpartition("/")[2])

    def is_user(self, user: str | None) -> bool:
        return bool(user) and self._users.has_user(user or "")

    def matches(self, machine: str, user: str | None) -> bool:
        return self.is_at(machine) or self.is_user(user)

    def is_in_line(self, line: bytes, networks: Mapping[str, str]) -> bool:
        """Takes a line of the alert log, and the network of each source that has one."""
        try:
            alert = json.loads(line)
            network = networks.get(alert.get("source"))
            return self.matches(f"{network}/{alert['client']}" if network else alert["client"], alert["user"])
        except (ValueError, KeyError, AttributeError):  # a line that was cut short, or another program's
            return json.dumps(self.name)[1:-1].lower().encode() in line.lower()


class Client(NamedTuple):
    id: int
    address: str
    user: str  # '' for none


def all_clients(state: State) -> list[Client]:
    return [Client(*row) for row in state.sql.execute("SELECT id, address, user FROM clients")]


def clients_of(state: State, person: Person) -> list[Client]:
    return [client for client in all_clients(state) if person.matches(client.address, client.user)]


def alerts_of(state: State, clients: list[Client], since: int) -> list[tuple[Alert, bool]]:
    """Gives each in the order of the alert log, with whether it stands for everyone."""
    sql = f"SELECT client, user, line, summary FROM alerts WHERE client IN {EACH} ORDER BY number"
    own = {(client.address, client.user) for client in clients}
    rows = state.sql.execute(sql, (as_json({address for address, _ in own}),))
    alerts = ((Alert.from_line(line), bool(summary)) for at, user, line, summary in rows if (at, user or "") in own)
    return [(alert, summary) for alert, summary in alerts if alert.time >= since]


def windows_of(state: State, clients: list[Client], since: int) -> list[tuple[int, int, int]]:
    """Returns the key of each window that holds evidence, the latest first."""
    sql = f"""
        SELECT DISTINCT client, trigger_site, trigger_start FROM evidence
        WHERE client IN {EACH} AND trigger_start >= ? ORDER BY trigger_start DESC"""
    return state.sql.execute(sql, (as_json(client.id for client in clients), since)).fetchall()


def erase_person(state: State, person: Person) -> int:
    """Returns how many rows went. Their bytes stay in the files until `compact`."""
    with state.transaction():
        clients = clients_of(state, person)
        ids, used = [client.id for client in clients], {client.address for client in clients}
        sql = f"SELECT DISTINCT site FROM evidence WHERE client IN {EACH}"
        sites = as_json(site for (site,) in state.sql.execute(sql, (as_json(ids),)))
        state.sql.create_function("is_at", 1, lambda machine: person.is_at(machine or ""))
        state.sql.create_function("is_user", 1, person.is_user)
        state.sql.create_function("was_used", 1, used.__contains__)
        erased = sum(state.sql.execute(statement).rowcount for statement in list(_deletions(state, ids)))
        _blank_visits(state, ids)
        # The next ranking would drop what rested on them alone, but no daemon may be running.
        state.sql.execute(
            f"DELETE FROM proposals WHERE site IN {EACH} AND site NOT IN (SELECT site FROM evidence WHERE candidate)",
            (sites,),
        )
    return erased


def _deletions(state: State, ids: list[int]) -> Iterator[str]:
    yield "DELETE FROM waiting WHERE is_at(json_extract(hit, '$.machine')) OR is_user(json_extract(hit, '$.user'))"
    for (table,) in state.sql.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
        kinds = dict(state.sql.execute("SELECT name, type FROM pragma_table_info(?)", (table,)))
        for column in kinds.keys() & CLIENT_COLUMNS:
            if kinds[column] == "INTEGER":
                yield f"DELETE FROM {table} WHERE {column} IN ({', '.join(map(str, ids))})"
            elif USER_COLUMN in kinds:
                yield f"DELETE FROM {table} WHERE is_at({column})"
            else:  # it can't tell one user of a machine from another
                yield f"DELETE FROM {table} WHERE is_at({column}) OR was_used({column})"
        if USER_COLUMN in kinds:
            yield f"DELETE FROM {table} WHERE is_user({USER_COLUMN})"


def _blank_visits(state: State, ids: list[int]) -> None:
    import numpy as np

    from proxywatch.store.windows import blank_visits

    blank_visits(state, lambda visits: np.isin(visits["client"], ids))


def compact(state: State) -> None:
    """Deleted rows linger in free pages and in the write-ahead log, so this rebuilds the one and empties the other."""
    state.rebuild()
    with state.explained():
        for _ in range(_CHECKPOINT_ATTEMPTS):
            is_busy, *_ = state.sql.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            if not is_busy:
                return
    raise ProxywatchError(
        f"another program keeps {state.path} open for reading, so erased rows remain in its files. "
        "Close that program, and run this command again."
    )
