"""Writes export files, and keeps those that the config names current."""

import re
import time
from contextlib import suppress
from pathlib import Path

from proxywatch.config.schema import Config
from proxywatch.errors import InputError
from proxywatch.files import write_atomically
from proxywatch.review.allowlist import Allowlist
from proxywatch.review.blocks import Blocks, blocks_for
from proxywatch.review.formats import Exported, write_out
from proxywatch.store.decisions import read_decisions


def current_blocks(config: Config) -> Blocks:
    decisions = read_decisions(config.state_dir)
    return blocks_for(decisions, Allowlist.load(config, decisions))


def export_to(path: Path, blocks: Blocks, format_name: str) -> Exported:
    """Leaves a file that is current untouched, as whatever watches it may reload the proxy."""
    old = None
    with suppress(OSError):  # writing it says why
        old = path.read_text(errors="replace") if path.is_file() else None
    found = re.search(r"(\d{1,10}) ; serial", old or "")
    serial = int(found[1]) if found else 0
    exported = write_out(blocks, format_name, serial)
    if exported.text != old:
        # A zone's secondaries take it only if its serial has risen.
        exported = write_out(blocks, format_name, max(serial + 1, int(time.time())))
        write_atomically(path, exported.text.encode(), "export", public=True)
    return exported


def refresh_exports(config: Config, blocks: Blocks) -> list[str]:
    """Returns what went wrong. One file that can't be written doesn't hold back the others."""
    errors = []
    for export in config.exports:
        try:
            export_to(export.path, blocks, export.format)
        except InputError as error:
            errors.append(str(error))
    return errors
