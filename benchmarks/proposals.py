"""Scores proposals at several thresholds, on a split and on campuses that the weights were not fitted to.

python -m benchmarks.proposals [COMMAND]    # another proxywatch, such as an earlier release
"""

import importlib.util
import json
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from statistics import mean
from types import ModuleType
from typing import Any
from unittest.mock import patch

from benchmarks.campuses import PROXYWATCH, SHARED, campus, need_shared

THRESHOLDS = (0.3, 0.45, 0.6, 0.7, 0.8, 0.9, 0.95)
DEFAULT = 0.6
CAMPUSES = {
    "TMG": ([{"seed": 1}, {"seed": 4}, {"seed": 5}], False),
    "Squid": ([{"seed": seed, "format": "squid"} for seed in (2, 4, 6)], False),
    "TMG, social sites listed": ([{"seed": 4}, {"seed": 5}], True),
    "TMG, behind four addresses": ([{"seed": 4, "nat": 4}], False),
}

Curve = dict[float, dict[str, float]]


def scorer(name: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, SHARED / name / "evaluate.py")
    assert spec and spec.loader
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def run_listing_leads(line: list[Any], run: Any = subprocess.run, **options: Any) -> Any:
    """Stands in for `subprocess.run` in a scorer. Only the listing of proposals gets a lower threshold."""
    if "proposals" in line:
        config = Path(line[-1])
        settings = json.loads(config.read_text()) | {"thresholds": {"proposal": THRESHOLDS[0]}}
        (lower := config.with_name("lower.yaml")).write_text(json.dumps(settings))
        line = [*line[:-1], lower]
    return run(line, stderr=subprocess.DEVNULL, **options)


def on_browsing(command: str) -> Curve:
    module, results = scorer("browsing"), {}
    propose = module.propose

    def at_least(threshold: float) -> Any:
        def proposed(visits: Any, lists: dict[str, set[str]], *more: Any) -> Any:
            if (side := frozenset(lists["games"])) not in results:
                results[side] = propose(visits, lists, *more)
            confidences, alerts = results[side]
            return {target: one for target, one in confidences.items() if one >= threshold}, alerts

        with patch.object(module, "propose", proposed):
            return module.evaluate(SHARED / "browsing", command, True, 0, False)

    return {threshold: at_least(threshold) for threshold in THRESHOLDS}


def on_campus(command: str, options: dict[str, object], social: bool) -> Curve:
    module, folder = cache(scorer)("campus"), campus(**options)
    extra = {"social.txt": sorted({row["site"] for row in module.rows(folder / "opened.jsonl")})} if social else {}
    proposals, alerts = module.run(folder, command, True, True, extra)
    return {
        threshold: module.score(folder, [one for one in proposals if one["confidence"] >= threshold], alerts, extra)
        for threshold in THRESHOLDS
    }


def curves(command: str) -> Iterator[tuple[str, list[Curve]]]:
    yield "Real browsing", [on_browsing(command)]
    for title, (each, social) in CAMPUSES.items():
        yield title, [on_campus(command, options, social) for options in each]


def cell(runs: list[dict[str, float]]) -> str:
    precision = sum(run["precision"] * run["proposals"] for run in runs) / max(sum(run["proposals"] for run in runs), 1)
    return f"{precision:.0%} / {mean(run['recall'] for run in runs):.0%}"


def main() -> None:
    need_shared()
    sys.dont_write_bytecode = True
    for each, _ in CAMPUSES.values():
        for options in each:
            campus(**options)
    print("| Precision / recall | " + " | ".join(map(str, THRESHOLDS)) + " |")
    at_default = []
    with patch("subprocess.run", run_listing_leads):
        for title, runs in curves(sys.argv[1] if sys.argv[1:] else PROXYWATCH):
            print(
                f"| {title} | " + " | ".join(cell([run[one] for run in runs]) for one in THRESHOLDS) + " |", flush=True
            )
            at_default += [f"{title}: {json.dumps(run[DEFAULT])}" for run in runs]
    print("", *at_default, sep="\n")


if __name__ == "__main__":
    main()
