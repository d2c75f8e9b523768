"""Each step from one stored format to the next. A step runs inside the caller's transaction, and never commits.

A step spells out the formats and rules as they were, and uses nothing from the rest of proxywatch that may change.
"""

import json
import sqlite3
import time
from typing import Any

from proxywatch.base.times import DAY, from_rfc3339, from_seconds


def state_1_to_2(sql: sqlite3.Connection) -> None:
    _run(
        sql,
        """
        ALTER TABLE triggers RENAME cause TO trigger_type;
        ALTER TABLE evidence RENAME cause TO trigger_type;
        ALTER TABLE evidence ADD lead INTEGER NOT NULL DEFAULT 0;
        UPDATE evidence SET lead = opened OR inferred OR parts >= 5 OR downloaded >= 2000000 OR site = trigger_site;
        ALTER TABLE alerts ADD expired INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE alerts ADD entry TEXT NOT NULL DEFAULT '';
        ALTER TABLE alerts ADD summary INTEGER NOT NULL DEFAULT 0;
        UPDATE alerts SET entry = json_extract(line, '$.reason') WHERE listed;
        UPDATE alerts SET summary = entry LIKE '% once a day', entry = substr(entry, 1, instr(entry, ' ') - 1);
        ALTER TABLE sites ADD embedding_clients INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE sites ADD inside_clients INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE sites ADD callers INTEGER NOT NULL DEFAULT 0;
        DROP INDEX flagged_sites;
        CREATE TABLE machines (
            client TEXT PRIMARY KEY, count INTEGER NOT NULL, reported INTEGER NOT NULL,
            tallies TEXT NOT NULL, calls BLOB NOT NULL
        );
        CREATE INDEX clients_by_user ON clients (user COLLATE NOCASE) WHERE user != '';
        ALTER TABLE evidence ADD shared INTEGER NOT NULL DEFAULT 0;
        CREATE INDEX evidence_by_site ON evidence (site);
        CREATE INDEX evidence_by_time ON evidence (trigger_start);
        ALTER TABLE malicious ADD allowed INTEGER NOT NULL DEFAULT 0;
        CREATE TABLE unreported (
            site TEXT, name TEXT, client TEXT, user TEXT, times INTEGER NOT NULL, PRIMARY KEY (site, name, client, user)
        ) WITHOUT ROWID;
        CREATE TABLE waiting (
            number INTEGER PRIMARY KEY, start INTEGER NOT NULL, site TEXT NOT NULL, hit TEXT NOT NULL,
            alerted INTEGER NOT NULL
        );
        CREATE TABLE misdated (day INTEGER PRIMARY KEY, read_at INTEGER NOT NULL, really_read_at INTEGER NOT NULL);
        CREATE TABLE cursors (consumer TEXT PRIMARY KEY, number INTEGER NOT NULL) WITHOUT ROWID;
        CREATE TABLE held (
            site TEXT, name TEXT, day INTEGER, rule TEXT, client TEXT, user TEXT, times INTEGER NOT NULL,
            PRIMARY KEY (site, name, day, rule, client, user)
        ) WITHOUT ROWID""",
    )
    _undelivered_to_cursor(sql)
    _widen_records(sql)
    notes = {name: json.loads(value) for name, value in sql.execute("SELECT name, value FROM notes")}
    _keep_sources_known(sql, notes)
    _mend_dates(sql, notes)
    for target, text in sql.execute("SELECT target, proposal FROM proposals").fetchall():
        proposal = json.loads(text)
        del proposal["status"]
        proposal["reasons"] = proposal.pop("reason").split("; ")
        proposal |= {name: from_rfc3339(proposal[name]) for name in ("first_seen", "last_seen")}
        sql.execute("UPDATE proposals SET proposal = ? WHERE target = ?", (json.dumps(proposal), target))


def _undelivered_to_cursor(sql: sqlite3.Connection) -> None:
    """Version 1 kept a second copy of the last alerts until the alert log had them. The first may have expired."""
    lines = [line for (line,) in sql.execute("SELECT line FROM undelivered ORDER BY rowid")]
    (last,) = sql.execute("SELECT seq FROM sqlite_sequence WHERE name = 'alerts'").fetchone() or (0,)
    delivered = last - len(lines)
    insert = """
        INSERT OR IGNORE INTO alerts (number, start, client, site, severity, listed, line, expired)
        VALUES (?, 0, '', '', '', 0, ?, 1)"""
    sql.executemany(insert, enumerate(lines, delivered + 1))
    sql.execute("INSERT INTO cursors VALUES ('alert log', ?)", (delivered,))
    sql.execute("DROP TABLE undelivered")


def _widen_records(sql: sqlite3.Connection) -> None:
    """Each gains three bytes. It ended in `listed` and `alerted`, which now means by a model."""
    for row, visits in sql.execute("SELECT rowid, visits FROM recent").fetchall():
        records = (visits[start : start + 34] for start in range(0, len(visits), 34))
        wider = b"".join(old[:33] + bytes([old[33] and not old[32], 0, 0, 0]) for old in records)
        sql.execute("UPDATE recent SET visits = ? WHERE rowid = ?", (wider, row))


def _keep_sources_known(sql: sqlite3.Connection, notes: dict[str, Any]) -> None:
    """Version 1 had a history only for the sources of its first start. The others are in the daemon's last report."""
    if "history" in notes:
        files = {source: {} for source in notes.get("daemon", {}).get("problems", ())} | notes["history"]
        history = {source: {"files": known} for source, known in files.items() if known is not None}
        sql.execute("REPLACE INTO notes VALUES ('history', ?)", (json.dumps(history),))


def _mend_dates(sql: sqlite3.Connection, notes: dict[str, Any]) -> None:
    """Version 1 believed its first line, and never expired what was dated ahead."""
    real_time = from_seconds(time.time())
    now = min(notes.get("log_time", real_time), real_time)
    dated = """
        SELECT last_seen AS at FROM clients UNION SELECT last_seen FROM sites UNION SELECT first_seen FROM destinations
        UNION SELECT start FROM alerts UNION SELECT start FROM triggers UNION SELECT start FROM evidence
        UNION SELECT hour FROM served UNION SELECT hour FROM malicious"""
    insert = f"INSERT OR IGNORE INTO misdated SELECT at / ?1 * ?1, ?2, ?3 FROM ({dated}) WHERE at / ?1 * ?1 > ?2 + ?1"
    sql.execute(insert, (DAY, now, real_time))
    firsts = sorted(at for (at,) in sql.execute("SELECT first_seen FROM destinations ORDER BY id LIMIT 1000"))
    if firsts and notes.get("history_start", now) > now + DAY:
        sql.execute("REPLACE INTO notes VALUES ('history_start', ?)", (str(firsts[(len(firsts) - 1) // 2]),))


def _run(sql: sqlite3.Connection, script: str) -> None:
    # `executescript` would commit.
    for statement in script.split(";"):
        sql.execute(statement)
