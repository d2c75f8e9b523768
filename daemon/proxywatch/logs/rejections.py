"""Why a line is rejected. The names are metric labels; the explanations are for people."""

MAX_LINE = 128 * 1024

EXPLANATIONS = {
    "unrecognised": "damaged, or not in a known format; for a custom Squid format, state `logformat` for the source",
    "other_format": "damaged, or not in the `format` or `logformat` that was stated",
    "no_header": "has tabs, but no #Fields line before it or in a sibling file fits; state `fields` for the source",
    "missing_fields": "the #Fields line lacks c-ip, date, time or a destination (cs-uri, r-host or r-ip), or its tabs",
    "field_count": "more or fewer tab-separated fields than #Fields names",
    "bad_time": "the date or time is not valid (dates are YYYY-MM-DD or M/D/YYYY)",
    "bad_client": "the client is not an address",
    "bad_host": "the destination is neither a host name nor an address",
    "bad_number": "a status, size, port or duration is not a whole number",
    "too_long": f"longer than {MAX_LINE // 1024} KiB",
    "not_utf8": "UTF-16 or binary data; logs must be UTF-8 or ASCII text, plain or in gzip, bzip2, xz or zstd",
    "carriage_returns": "lines end in CR alone; they must end in LF or CRLF",
    "not_web": "from a firewall log or Squid's cache.log, not from a log of web requests",
}

REASONS = tuple(EXPLANATIONS)
