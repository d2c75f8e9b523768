"""`proxywatch check`."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

from proxywatch.cli.options import ConfigOption, config_path
from proxywatch.config.load import load_config
from proxywatch.config.schema import Config
from proxywatch.errors import InputError
from proxywatch.text import printable
from proxywatch.times import in_words

if TYPE_CHECKING:
    from proxywatch.detect.lists import Lists
    from proxywatch.engine.rules import Rules


def check(config: ConfigOption = None) -> None:
    """Validate the config, and say what each source matches and how much of it parses."""
    from proxywatch.cli.survey import survey
    from proxywatch.detect.clients import IgnoredClients
    from proxywatch.detect.lists import Lists
    from proxywatch.detect.model import Model
    from proxywatch.engine.rules import Rules

    path = config_path(config)
    settings = load_config(path)
    ignored = IgnoredClients(settings.ignore_clients)
    print(f"config {path}: valid")
    reports = [survey(source, ignored) for source in settings.sources]
    load_lists = cache(partial(Lists.load, settings.blocklists, settings.allowlists))
    failures = []
    for report in (*reports, _lists(load_lists), _model(settings)):
        print()
        try:
            for line in report:
                print(printable(line), flush=True)
        except InputError as error:
            failures.append(str(error))
    if failures:
        raise InputError("\n".join(failures))
    print("", *_forecast(Rules(settings, load_lists(), Model.for_path(settings.model_path), ignored, [])), sep="\n")


def _lists(load: Callable[[], "Lists"]) -> Iterator[str]:
    yield "lists"
    lists = load()
    for file in lists.files:
        category = f", category {file.category}" if file.kind == "blocklist" else ""
        yield f"  {file.kind} {file.path}: {file.entries} entries, {file.unusable} unusable{category}"
    yield from (f"  warning: {problem}" for problem in lists.problems)
    if not any(file.entries for file in lists.files if file.kind == "blocklist"):
        yield "  warning: nothing is blocklisted, so only the models and the proxy's own denials open windows"


def _model(settings: Config) -> Iterator[str]:
    path = settings.model_path
    try:
        path.stat()
    except FileNotFoundError:
        yield f"model {path}: not there yet; the starter model serves until `proxywatch train` writes it"
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}") from None
    else:
        from proxywatch.detect.model import Model

        Model.load(path)
        yield f"model {path}: loads"


def _forecast(rules: "Rules") -> Iterator[str]:
    from proxywatch.review.forecast import forecast

    thresholds = rules.config.thresholds
    if not (day := forecast(rules)):
        yield "thresholds: too little traffic as yet to say how many alerts a day they give"
        return
    yield f"thresholds: about {day.bpn + (day.detectors or 0):,.0f} alerts a day, besides those for listed sites"
    yield f"  bpn at {thresholds.bpn:g}: {day.bpn:,.0f}"
    yield f"  detectors at {thresholds.detectors:g}: " + (
        "none until `train` has run" if day.detectors is None else f"{day.detectors:,.0f}"
    )
    yield f"  of {day.destinations:,.0f} new destinations a day, going by {in_words(day.seconds)} of log"
    if not day.has_history:
        yield "  with little history almost everything is new, so expect fewer"
