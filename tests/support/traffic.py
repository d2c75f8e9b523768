"""Random browsing that is dense in everything that alerts and windows turn on."""

import random

from tests.support.lines import tmg

LISTED = ["mp3fine.example", "torrentbay.example", "adfarm.example"]


def busy_traffic(seed, count, in_order=False):
    """`in_order` gives each line a later time than the last, so that files merge back in the order written."""
    chance = random.Random(seed)
    hosts = [*LISTED, "www.bing.com", "news.example", "cdn.example", "198.51.100.4", "198.51.100.5"]
    at, lines = 0, []
    for _ in range(count):
        at += chance.choice([0, 0, 0, 1, 2, 20, 200]) + in_order
        number = chance.randrange(count // 8)
        rare = chance.choice([f"mp3fine{number}.example", f"online-casino-{number}.bet", f"shop{number}.example"])
        seconds = min(at, chance.choice([0, 0, 0, 1, 30, 5000]))
        lines.append(
            tmg(
                at - seconds + chance.choice([0] * 50 + [-9000, 40_000_000] * (not in_order)),
                chance.choice(hosts) if chance.random() < 0.7 else rare,
                f"10.0.0.{chance.randrange(9)}",
                chance.choice(["anonymous", "asha", "asha", "omar"]),
                ip=f"203.0.113.{chance.randrange(3)}",
                denied=chance.random() < 0.1,
                referer=chance.choice([None, None, *hosts[:5]]),
                mime=chance.choice(["text/html", "text/html", "image/gif", "audio/mpeg"]),
                size=chance.choice([500, 20_000, 5_000_000]),
                seconds=seconds,
                tunnel=chance.random() < 0.4,
            )
        )
    return lines
