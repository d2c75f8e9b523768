"""Erases a user or an address from all that proxywatch keeps."""

import re
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from proxywatch.config.schema import Config
from proxywatch.store.alert_log import deliver, erase_lines, rotated_copies
from proxywatch.store.decisions import reword_reasons
from proxywatch.store.lock import borrowed_writer
from proxywatch.store.looks import erase_from_looks
from proxywatch.store.people import Person, compact, erase_person
from proxywatch.store.state import FORMAT, State

_PATIENCE = 60.0  # a daemon pauses after the batch or the ranking in hand


class Forgotten(NamedTuple):
    rows: int  # of the state
    alert_lines: int
    out_of_reach: list[Path]  # rotated alert logs


def forget_person(config: Config, person: Person, patience: float = _PATIENCE) -> Forgotten:
    """Each step can be repeated, so a run that was cut short is finished by another."""
    rows, networks = 0, config.networks
    with borrowed_writer(config.state_dir, patience):
        if (config.state_dir / FORMAT.file_name).exists():
            with closing(State(config.state_dir, write=True)) as state:
                # The end of the alert log tells what a killed daemon had written, so that is settled before it changes.
                deliver(state, config.alert_log)
                rows = erase_person(state, person)
                compact(state)
        lines = erase_lines(config.alert_log, lambda line: person.is_in_line(line, networks))
        erase_from_looks(config.state_dir, person.matches)
        reword_reasons(config.state_dir, _without_name(person))
    return Forgotten(rows, lines, rotated_copies(config.alert_log))


def _without_name(person: Person) -> Callable[[str], str]:
    """People write a user with or without a domain, and an address without its network."""
    name = re.split(r"[\\/]", person.name)[-1].partition("@")[0] or person.name
    pattern = re.compile(rf"(?<![\w.]){re.escape(name)}(?![.:]?\w)", re.IGNORECASE)
    return lambda text: pattern.sub("(forgotten)", text)
