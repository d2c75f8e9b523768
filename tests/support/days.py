"""Enough made-up history to train on."""

import random

from tests.support.lines import tmg

_SYLLABLES = ["ba", "ker", "lo", "min", "sta", "ton", "vel", "wood", "gra", "ful"]


def ordinary_days(days, hosts_a_day=600):
    """Returns lines at an even pace, each to a host of its own."""
    draw = random.Random(0)
    return [
        tmg(
            number * 86_400 // hosts_a_day,
            f"www.{''.join(draw.choices(_SYLLABLES, k=3))}{number}.example",
            client=f"10.0.1.{number % 50}",
            size=draw.randrange(1000, 90_000),
        )
        for number in range(round(days * hosts_a_day))
    ]
