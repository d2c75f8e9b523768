"""Simulated campuses for the benchmarks, made once under build/ by the simulator in ../shared."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
BUILD = ROOT / "build"
PROXYWATCH = str(Path(sys.executable).with_name("proxywatch"))


def need_shared() -> None:
    if not SHARED.is_dir():
        print("skipped: this benchmark needs ../shared")
        sys.exit()


def campus(**options: object) -> Path:
    folder = BUILD / "-".join(["campus", *(f"{name}-{value}" for name, value in sorted(options.items()))])
    if not (folder / "truth.jsonl").exists():
        flags = [f"--{name}={value}" for name, value in options.items()]
        subprocess.run([sys.executable, SHARED / "campus/simulate.py", folder, *flags], check=True, capture_output=True)
    return folder


def logs_of(folder: Path) -> list[Path]:
    return sorted([*folder.glob("*.w3c"), *folder.glob("*.log")])


def write_config(folder: Path, source: Path, campus: Path, **settings: Any) -> Path:
    """The model lies outside the state, so that a state can be thrown away without it."""
    folder.mkdir(parents=True, exist_ok=True)
    defaults = {
        "sources": [{"path": str(source)}],
        "blocklists": [str(campus / "blocklist/*.txt")],
        "model": "model.npz",
        "training": {"automatic": False},
    }
    (config := folder / "proxywatch.yaml").write_text(json.dumps(defaults | settings))
    return config
