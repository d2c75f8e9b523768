"""Urgent alerts and the digest in words, for a terminal or a notification."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import tzinfo
from typing import NamedTuple

from proxywatch.alerts.alert import Alert
from proxywatch.base.times import to_the_minute, with_zone
from proxywatch.base.words import as_confidence, counted, name_client, printable, some_of
from proxywatch.names.addresses import canonical_address
from proxywatch.review.alerts import by_site
from proxywatch.review.digest import TOP_PROPOSALS, Digest
from proxywatch.review.machines import MachineToCheck
from proxywatch.review.proposals import Mirrors
from proxywatch.review.status import problems_in

_ROWS_IN_A_DIGEST, _CLIENTS_IN_A_DIGEST = 6, 3
_SITES_OF_A_MACHINE = 2
_ROWS_WHEN_URGENT, _CLIENTS_WHEN_URGENT = 100, 20
_CUT_SHORT = "The rest does not fit here. See the console, or `proxywatch digest`."


class Part(NamedTuple):
    heading: str
    lines: list[str]


class Message(NamedTuple):
    title: str  # holds no text from a log
    parts: list[Part]

    def body(self, most: int) -> str:
        """A service may refuse a longer message, however often it is tried."""
        text = "\n\n".join("\n".join([heading, *(f"- {line}" for line in lines)]) for heading, lines in self.parts)
        if len(text) <= most:
            return text
        kept = text[: max(0, most - len(_CUT_SHORT))].rpartition("\n")[0]
        return f"{kept}\n{_CUT_SHORT}"[:most]


def defang(text: str) -> str:
    """Leaves nothing that a mail or chat program would turn into a link or a mention. A decimal number is no host."""
    text = re.sub(r"[\w-]+(?:\.[\w-]+)+", _defang_name, printable(text))
    return text.replace("://", "[:]//").replace("@", "[@]").replace("<", "(").replace(">", ")")


def _defang_name(match: re.Match[str]) -> str:
    return match[0] if re.fullmatch(r"\d+\.\d+", match[0]) else match[0].replace(".", "[.]")


@dataclass(frozen=True)
class Wording:
    """How one reader is told."""

    zone: tzinfo
    name_people: bool
    defanged: bool
    console: str | None = None  # its address

    def urgent(self, alerts: list[Alert]) -> Message:
        lines = _at_most(self._by_site(alerts, _CLIENTS_WHEN_URGENT), _ROWS_WHEN_URGENT)
        count = counted(len(alerts), "urgent alert")
        return Message(f"proxywatch: {count}", [Part(count, lines), self._where("alerts?urgent=1", "alerts --urgent")])

    def digest(self, digest: Digest) -> Message:
        waiting = len(digest.proposals)
        title = (
            f"proxywatch digest: {len(digest.urgent):,} urgent, {counted(len(digest.machines), 'machine')} to check, "
            f"{counted(waiting, 'proposal')} to review"
        )
        period = "No log has been read yet."
        if digest.period:
            period = f"{to_the_minute(digest.period.since, self.zone)} to {with_zone(digest.period.until, self.zone)}"
        machines = [
            f"{self._client(one.address, ', '.join(one.users)) if self.name_people else 'A machine'}: "
            + self._text(_why_to_check(one))
            for one in digest.machines
        ]
        categories = [
            f"{self._text(one.category)}: {counted(one.alerts, 'alert')}, {counted(one.sites, 'site')}, "
            f"{counted(one.clients, 'client')}"
            for one in digest.categories
        ]
        parts = [
            Part("Problems", _at_most(map(self._text, problems_in(digest.status, self.name_people)))),
            Part("Urgent", _at_most(self._by_site(digest.urgent, _CLIENTS_IN_A_DIGEST))),
            Part("Machines to check", _at_most(machines)),
            Part("Alerts on what got through", _at_most(categories)),
            Part("Top proposals", list(map(self._proposal, digest.proposals[:TOP_PROPOSALS]))),
        ]
        said = [part for part in parts if part.lines]
        closing = self._where("", "proposals review") if said else Part("Nothing needs your attention.", [])
        return Message(title, [Part(period, []), *said, closing])

    def test(self, sent: Iterable[str]) -> Message:
        kinds = " and ".join({"urgent": "urgent alerts", "digest": "the daily digest"}[kind] for kind in sent)
        people = "They name people." if self.name_people else "They name nobody."
        return Message("proxywatch: a test", [Part(f"This is a test. This target is sent {kinds}. {people}", [])])

    def _by_site(self, alerts: list[Alert], most_clients: int) -> list[str]:
        lines = []
        for site, own in by_site(alerts):
            clients = list(dict.fromkeys(self._client(alert.client, alert.user) for alert in own))
            who = some_of(clients, most_clients) if self.name_people else counted(len(clients), "client")
            last = own[-1]
            what = last.reason if site in last.reason else f"{site}: {last.reason}"
            lines.append(f"{with_zone(last.time, self.zone)}, {who}: {self._text(what)}")
        return lines

    def _proposal(self, group: Mirrors) -> str:
        lead, *mirrors = group
        facts = as_confidence(lead.confidence), lead.category, counted(lead.clients, "client")
        also = f" and {counted(len(mirrors), 'mirror')}" if mirrors else ""
        return self._text(f"{lead.target}{also}: {', '.join(filter(None, facts))}")

    def _where(self, page: str, command: str) -> Part:
        return Part(
            f"Next: {self.console}/{page}" if self.console else f"Next: the console, or proxywatch {command}", []
        )

    def _client(self, address: str, user: str | None) -> str:
        """A client's address is the site's own, and is left as it is to be searched for."""
        return name_client(canonical_address(address) or self._text(address), user and self._text(user))

    def _text(self, text: str) -> str:
        return defang(text) if self.defanged else text


def _why_to_check(machine: MachineToCheck) -> str:
    reasons, sites = "; ".join(machine.reasons), machine.some_sites(_SITES_OF_A_MACHINE)
    return reasons if sites in reasons else f"{reasons} ({sites})"


def _at_most(lines: Iterable[str], most: int = _ROWS_IN_A_DIGEST) -> list[str]:
    every = list(lines)
    return every if len(every) <= most else [*every[: most - 1], f"and {len(every) - most + 1:,} more"]
