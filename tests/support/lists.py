"""Lists on disk, and what they come to."""

import io
import tarfile

import polars as pl

from proxywatch.lists.lists import Lists


def write_tree(folder, files):
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def pack(folder, archive):
    with tarfile.open(archive, "w:gz") as out:
        out.add(folder, "./blacklists")
    return archive


def archive_of(path, files):
    with tarfile.open(path, "w:gz") as out:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            out.addfile(member, io.BytesIO(text.encode()))
    return path


def load_text(folder, content):
    return Lists.load([write_tree(folder, {"games.list": content}) / "games.list"], [])


def categories(lists, names):
    """Takes names with spaces between, and gives the category of each that is listed."""
    found = lists.match(pl.Series(names.split(), dtype=pl.String))["category"]
    return {name: category for name, category in zip(names.split(), found, strict=True) if category}


def sites(count, word="site"):
    return "".join(f"{word}{number}.example\n" for number in range(count))
