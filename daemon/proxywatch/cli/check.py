"""`proxywatch check`."""

from collections.abc import Callable, Iterator
from functools import cache, partial

import polars as pl

from proxywatch.base.errors import InputError
from proxywatch.base.times import in_words
from proxywatch.base.words import counted, printable
from proxywatch.cli.options import ConfigOption, config_path
from proxywatch.config.load import load_config
from proxywatch.config.schema import Config
from proxywatch.engine.criteria import Criteria
from proxywatch.lists.lists import Lists
from proxywatch.models.model import Model
from proxywatch.names.clients import ClientSet
from proxywatch.names.help import HelpSites
from proxywatch.review.forecast import forecast
from proxywatch.review.survey import survey
from proxywatch.store.decisions import read_history


def check(config: ConfigOption = None) -> None:
    path = config_path(config)
    settings = load_config(path)
    ignored = ClientSet(settings.ignore_clients)
    print(f"config {path}: valid")
    reports = [survey(source, ignored) for source in settings.sources]
    load_lists = cache(partial(Lists.for_config, settings))
    failures = []
    for report in (*reports, _lists(load_lists, settings), _model(settings)):
        print()
        try:
            for line in report:
                print(printable(line), flush=True)
        except InputError as error:
            failures.append(str(error))
    if problem := read_history(settings.state_dir).problem:
        failures.append(problem)
    if failures:
        raise InputError("\n".join(failures))
    print("", *_forecast(Criteria(settings, load_lists(), Model.for_path(settings.model_path), [])), sep="\n")


def _lists(load: Callable[[], Lists], settings: Config) -> Iterator[str]:
    yield "lists"
    lists = load().with_kinds(settings.categories)
    for file in lists.files:
        kind = lists.kind_of(file.category) or "policy (its name tells none; known adverts in it count as adverts)"
        category = f", category {file.category}, kind {kind}" if file.role == "blocklist" else ""
        entries = counted(file.entries, "entry", "entries")
        yield f"  {file.role} {file.path}: {entries}, {file.unusable:,} unusable{category}"
        yield from (f"    {note}" for note in file.notes)
    yield from (f"  left out {path}: {why}" for path, why in lists.passed_over)
    failures = [*lists.held, *filter(None, (file.unrecognised for file in lists.files))]
    yield from (f"  warning: {problem}" for problem in lists.problems if problem not in failures)
    known = {name.casefold() for file in lists.files if file.role == "blocklist" for name in file.names}
    named = {"categories": list(settings.categories)} | {
        f"group {name}": one.may_use for name, one in settings.groups.items()
    }
    for key, categories in named.items():
        yield from (
            f"  warning: {key}: no blocklist has the category {name}" for name in categories if name not in known
        )
    help_sites = pl.Series(sorted(HelpSites(settings.help_sites).names))
    for site, (entry, category, kind, _) in zip(help_sites, lists.match(help_sites).iter_rows(), strict=True):
        if entry:
            effect = (
                "its visitors are named, as it may have been broken into" if kind == "threat" else "it raises no alert"
            )
            yield f"  warning: the {category} list covers the help site {site}; {effect}. The proxy should allow it"
    if not any(file.entries for file in lists.files if file.role == "blocklist"):
        yield "  warning: nothing is blocklisted, so only the models and the proxy's own denials open windows"
    if failures:
        raise InputError("\n".join(map(printable, failures)))


def _model(settings: Config) -> Iterator[str]:
    path = settings.model_path
    try:
        path.stat()
    except FileNotFoundError:
        yield f"model {path}: not there yet; the starter model serves until `proxywatch train` writes it"
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}") from None
    else:
        Model.load(path)
        yield f"model {path}: loads"


def _forecast(criteria: Criteria) -> Iterator[str]:
    thresholds = criteria.config.thresholds
    if not (day := forecast(criteria)):
        yield "thresholds: too little traffic as yet to say how many alerts a day they give"
        return
    yield f"thresholds: up to {day.bpn + (day.detectors or 0):,.0f} alerts a day, besides those for listed sites"
    yield f"  bpn at {thresholds.bpn:g}: {day.bpn:,.0f}"
    yield f"  detectors at {thresholds.detectors:g}: " + (
        "none until `train` has run" if day.detectors is None else f"{day.detectors:,.0f}"
    )
    yield f"  of {day.destinations:,.0f} new destinations a day, going by {in_words(day.seconds)} of log"
    if not day.has_history:
        yield "  with little history almost everything is new, so expect fewer"
