"""`proxywatch check`."""

from collections.abc import Iterator

from proxywatch.cli.options import ConfigOption, config_path
from proxywatch.cli.terminal import printable
from proxywatch.config.load import load_config
from proxywatch.config.schema import Config
from proxywatch.errors import InputError


def check(config: ConfigOption = None) -> None:
    """Validate the config, and say what each source matches and how much of it parses."""
    from proxywatch.cli.survey import survey
    from proxywatch.detect.clients import IgnoredClients

    path = config_path(config)
    settings = load_config(path)
    ignored = IgnoredClients(settings.ignore_clients)
    print(f"config {path}: valid")
    reports = [survey(source, ignored) for source in settings.sources]
    failures = []
    for report in (*reports, _lists(settings), _model(settings)):
        print()
        try:
            for line in report:
                print(printable(line), flush=True)
        except InputError as error:
            failures.append(str(error))
    if failures:
        raise InputError("\n".join(failures))


def _lists(settings: Config) -> Iterator[str]:
    from proxywatch.detect.lists import Lists

    yield "lists"
    lists = Lists.load(settings.blocklists, settings.allowlists)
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
