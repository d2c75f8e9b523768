"""Recognises a list's syntax by its first lines, or says what else the file seems to be."""

import re
from collections.abc import Callable

from proxywatch.lists.syntaxes import lines, rpz, spreadsheet, tmg
from proxywatch.lists.syntaxes.statements import Reader, UnrecognisedError

Recogniser = Callable[[str], Reader | None]


def _by(sign: str, reader: Reader) -> Recogniser:
    return lambda head: reader if re.search(sign, head) else None


def _refused(sign: str, what: str) -> Recogniser:
    """For documents in which a line may look like an entry, though it isn't one."""

    def recognise(head: str) -> None:
        if re.search(sign, head):
            raise UnrecognisedError(what)

    return recognise


# The first to recognise a file reads it. All others are read line by line.
_SYNTAXES: tuple[Recogniser, ...] = (
    _by(tmg.SIGN, tmg.read),
    _refused(
        r"(?is)\A\s*(?=<).*?<(?:!doctype html|html|head|body|title|h1)\b",
        "a web page (HTML), as a failed download leaves",
    ),
    _refused(r"\A\s*<[?!\w]", "XML, but no export from TMG"),
    _refused(r"""\A\s*(?:\{\s*["}]|\[\s*["{\[\]])""", "JSON"),
    _refused(r"\A\{\\rtf", "a word processor's document (RTF)"),
    _refused(r"function FindProxyForURL", "a proxy auto-config (PAC) script"),
    _refused(r"(?m)^\{ ?[+-]block", "an actions file of Privoxy"),
    _refused(r"(?m)^[ \t-]*(?:DOMAIN|HOST)-(?:SUFFIX|KEYWORD),", "rules for Clash or Surge"),
    _by(r"\A# Approved in proxywatch.* dstdomain", lines.read_squid_export),
    _by(rpz.SIGN, rpz.read),
    spreadsheet.recognise,
)

# What a file seems to be when most of its lines are not understood. The first match wins.
_GUESSES = {
    r'(?m)^[ \t]*zone\s+"': "zones for BIND's named.conf; use the list's RPZ form",
    r"(?m)^[ \t]*(?:acl|http_access) ": "a part of squid.conf; name the files that its acl lines read",
    r"(?m)^\.Include<": "an index of e2guardian's lists; name the files that it includes",
    r"(?m)^\d{10}\.\d{3} |^#Fields:|\] \"(?:GET|POST|CONNECT) ": "a proxy's log",
    r"(?m)^(?:alert|drop) \w+ .*->": "rules for Snort or Suricata",
    r"(?m)^(?:/ip |add |create |-A |iptables )": "commands for a firewall",
    r"\Aversion https://git-lfs": "a Git LFS pointer, and not the file that it stands for",
    r"(?m)^[ \t]*- \S|^---$": "YAML, or a list with bullets",
    r"(?m)^\(?\^|\\\.|\.\*": "regular expressions",
    r"(?m)^(?:.*:)?[\d.]+ ?- ?[\d.]+$": "spans of addresses; write them as CIDR ranges",
    r"(?m)^[0-9a-fA-F]{32,}\b": "hashes of files",
    r"(?m)^[\w.+-]+@[\w.-]+$": "e-mail addresses",
    r"(?m)^[\w.-]+\.[a-z]+[ ,;]+[\w.-]+\.[a-z]+": "several names on each line; put each on its own",
    r"(?m)^[^#\n]*[,;\t].*[,;\t]": "a table with no column of names",
    r"(?m)^[^#\n]\S* \S+ \S": "sentences or a message",
    r"(?m)^[\w-]+$": "single words",
}

# By their first bytes.
_BINARIES = {
    rb"\xff\xfe|\xfe\xff|.\0.\0": "UTF-16 text; save it as UTF-8",
    rb"PK\x03\x04": "a zip archive or a workbook; unpack it, or save the sheet as CSV",
    rb"\xd0\xcf\x11\xe0": "an Office document; save the sheet as CSV",
    rb"BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf": "compressed, but not with gzip; unpack it",
    rb"%PDF": "a PDF document",
    rb"SQLite format": "an SQLite database",
}
BINARY = "binary data; a list is UTF-8 text"


def reader_for(head: str) -> Reader:
    return next(filter(None, (recognise(head) for recognise in _SYNTAXES)), lines.read)


def guess(head: str) -> str:
    return next((what for sign, what in _GUESSES.items() if re.search(sign, head)), "text of some other kind")


def binary_kind(first_bytes: bytes) -> str | None:
    return next((what for magic, what in _BINARIES.items() if re.match(magic, first_bytes)), None)
