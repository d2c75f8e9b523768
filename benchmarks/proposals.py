"""Scores proposals and alerts on simulated campuses whose seeds the weights were not fitted to.

python -m benchmarks.proposals [--large]
"""

import json
import subprocess
import sys
from statistics import mean

from benchmarks.campuses import PROXYWATCH, SHARED, campus, need_shared

SEEDS = (4, 5, 6)
MODES = {"default": [], "--adverts": ["--adverts"], "--no-train": ["--no-train"], "--no-blocklist": ["--no-blocklist"]}
FIGURES = ("precision", "recall", "anomalies_caught", "alerts_per_day", "false_alerts_per_day")


def evaluate(flags: list[str], **options: object) -> dict[str, float]:
    command = [sys.executable, "-B", SHARED / "campus/evaluate.py", campus(**options), "--command", PROXYWATCH, *flags]
    figures: dict[str, float] = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    return figures


def main() -> None:
    need_shared()
    large = "--large" in sys.argv
    size = {"clients": 2500} if large else {}
    print("| Format | Mode | " + " | ".join(FIGURES) + " |")
    for log_format in ("tmg", "squid"):
        for mode, flags in list(MODES.items())[: 1 if large else None]:
            runs = [evaluate(flags, seed=seed, format=log_format, **size) for seed in SEEDS[: 2 if large else None]]
            means = (f"{mean(run[figure] for run in runs):.4g}" for figure in FIGURES)
            print(f"| {log_format} | {mode} | " + " | ".join(means) + " |", flush=True)


if __name__ == "__main__":
    main()
