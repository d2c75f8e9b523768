import time

import polars as pl

from proxywatch.tail import feed
from proxywatch.tail.batch import Batch
from tests.support.deployment import eventually


class EndlessFeed:
    sources = ()
    given = 0

    def next_batch(self):
        self.given += 1
        return Batch(pl.DataFrame({"line": range(100)}), bookmarks=[self.given], more=True)

    def close(self):
        pass


def test_reading_stays_only_so_far_ahead_and_hands_over_all_that_it_has(monkeypatch):
    monkeypatch.setattr(feed, "_MOST_LINES_AHEAD", 500)
    ahead = feed.ReadAhead(source := EndlessFeed(), follow=False)
    eventually(lambda: source.given >= 5)
    time.sleep(0.1)
    assert source.given == 5
    assert [len(ahead.next(10).requests) for _ in range(3)] == [500] * 3
    ahead.stop(10)
