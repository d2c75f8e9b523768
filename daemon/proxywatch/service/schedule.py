"""When the daemon trains. Times are seconds by the wall clock."""

from typing import NamedTuple

# A model of less than a day's traffic would find the rest of the day odd.
_LEAST_LOG_SECONDS = 86_400
_LEAST_DESTINATIONS = 1000
_FIRST_RETRY = 3600
_LONGEST_RETRY = 86_400


class Attempts(NamedTuple):
    """Trainings begun since the model in force was written. One that a crash cut short counts too."""

    made: int = 0
    last_at: float = 0.0
    to_replace: float | None = None  # when that model was trained

    def plus_one(self, now: float, trained_at: float | None) -> "Attempts":
        return Attempts(self.made + 1 if trained_at == self.to_replace else 1, now, trained_at)

    @property
    def pause(self) -> int:
        return min(_FIRST_RETRY << (self.made - 1), _LONGEST_RETRY) if self.made else 0


def has_enough_history(log_seconds: float, destinations: int) -> bool:
    return log_seconds >= _LEAST_LOG_SECONDS and destinations >= _LEAST_DESTINATIONS


def is_due(now: float, trained_at: float | None, every: float, attempts: Attempts) -> bool:
    """A time far ahead is from a clock that was wrong, and must not put training off until then."""
    is_stale = trained_at is None or abs(now - trained_at) >= every
    return is_stale and abs(now - attempts.last_at) >= attempts.pause
