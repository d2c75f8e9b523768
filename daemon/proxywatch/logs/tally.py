"""How the lines of one file fared, told in words."""

from collections import Counter
from dataclasses import dataclass, field

from proxywatch.logs.parsed import Parsed
from proxywatch.logs.reasons import EXPLANATIONS


@dataclass
class Tally:
    lines: int = 0
    requests: int = 0
    rejected: Counter[str] = field(default_factory=Counter)
    format: str | None = None
    left: str | None = None
    _first_rejected: dict[str, int] = field(default_factory=dict)
    _physical_lines: int = 0

    def add(self, parsed: Parsed) -> None:
        """Takes the next part of the file."""
        for reason, count, first in parsed.rejections():
            self.rejected[reason] += count
            self._first_rejected.setdefault(reason, self._physical_lines + first + 1)
        self.lines += parsed.lines
        self.requests += parsed.requests.height
        self._physical_lines += parsed.physical_lines
        self.format, self.left = parsed.format, parsed.left

    @property
    def parsed(self) -> int:
        return self.lines - self.rejected.total()

    @property
    def nothing_parses(self) -> bool:
        return self.lines > 0 and self.parsed == 0

    def complaint(self, log: object) -> str:
        """For a file of which nothing parses."""
        return f"{log}: no line parses: {'; '.join(self.rejections())}"

    def rejections(self) -> list[str]:
        """The commonest reason first. The lines themselves are never quoted: they hold URLs."""
        first = self._first_rejected
        return [
            f"{count} rejected, first at line {first[reason]}: {EXPLANATIONS[reason]} ({reason})"
            for reason, count in sorted(self.rejected.items(), key=lambda item: (-item[1], first[item[0]]))
        ]
