"""Made-up names and traffic for the tests of the models."""

import random
from datetime import UTC, datetime, timedelta
from functools import cache

import polars as pl

from proxywatch.lists.lists import Lists
from proxywatch.logs.request import REQUEST
from proxywatch.models.model import Model
from proxywatch.models.training.examples import Verdicts, gather_examples
from proxywatch.models.training.labelled import sample_lists
from proxywatch.models.training.local import train_local
from proxywatch.models.training.options import TrainingOptions
from proxywatch.models.training.traffic import summarise_traffic

NOW = datetime(2026, 9, 8, tzinfo=UTC)
NO_VERDICTS = Verdicts({}, [])


def names(count, seed, word=""):
    """Names of nonsense syllables, with `word` among them."""
    chance = random.Random(f"{seed}{word}")

    def syllables(least, most):
        return "".join(
            chance.choice("bdfglmnprst") + chance.choice("aeiou") for _ in range(chance.randint(least, most))
        )

    return [f"{syllables(2, 3)}{word}{syllables(1, 2)}.{chance.choice(['com', 'org', 'net'])}" for _ in range(count)]


def addresses(count, seed, network=None):
    chance = random.Random(seed)
    networks = [network or f"{chance.randrange(11, 120)}.{chance.randrange(256)}" for _ in range(count)]
    return [f"{each}.{chance.randrange(256)}.{chance.randrange(256)}" for each in networks]


def destinations(hosts=None, ips=None):
    return pl.DataFrame({"host": hosts, "ip": ips}, {"host": pl.String, "ip": pl.String})


def request(**fields):
    usual = {
        "time": NOW,
        "client": "10.0.0.7",
        "host": "example.org",
        "ip": "192.0.2.1",
        "port": 80,
        "method": "GET",
        "tunnel": False,
        "uploaded": 700,
        "downloaded": 9000,
        "duration_ms": 200,
        "outcome": "allowed",
    }
    return usual | fields


def requests(*rows):
    return pl.DataFrame(list(rows), REQUEST)


def browsing(count, seed, bare_share=0.0, **fixed):
    """First requests to ordinary destinations, a second apart."""
    chance = random.Random(seed)

    def one(second, host, ip):
        tunnel = chance.random() < 0.6
        varied = request(
            time=NOW + timedelta(seconds=second),
            client=f"10.0.0.{chance.randrange(100)}",
            host=None if chance.random() < bare_share else host,
            ip=ip,
            port=443 if tunnel else 80,
            method="CONNECT" if tunnel else chance.choice(["GET"] * 9 + ["POST"]),
            tunnel=tunnel,
            uploaded=int(chance.lognormvariate(6.5, 0.8)),
            downloaded=int(chance.lognormvariate(9, 2)),
            duration_ms=int(chance.lognormvariate(9 if tunnel else 5, 1.3)),
        )
        return varied | fixed

    return requests(*map(one, range(count), names(count, seed), addresses(count, seed)))


def examples_of(traffic, blocklists=(), allowlists=(), verdicts=NO_VERDICTS):
    listed, lists = sample_lists(blocklists, seed=0), Lists.load(blocklists, allowlists)
    return gather_examples(summarise_traffic([traffic], seed=0), listed, lists, verdicts)


def write_list(path, entries):
    path.write_text("".join(f"{entry}\n" for entry in entries))
    return path


def train(traffic, blocklists=(), current=None, verdicts=NO_VERDICTS, **options):
    starter, examples = Model.starter(), examples_of(traffic, blocklists, verdicts=verdicts)
    return train_local(examples, starter, current or starter, TrainingOptions(**options), NOW)


def median_score(model, hosts=None, ips=None):
    return model.score_destinations(destinations(hosts, ips))["bpn"].median()


@cache
def site_model():
    return train(browsing(3000, seed=1, bare_share=0.2)).model
