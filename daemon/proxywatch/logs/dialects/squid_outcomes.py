"""What Squid's result codes mean. A request is `allowed` only if something of the site reached the client."""

import polars as pl

from proxywatch.logs.dialects.dialect import given, outcome
from proxywatch.logs.options import LogOptions

_result, _status, _mode = pl.col("result"), pl.col("status"), pl.col("bump_mode")
_tunnel, _empty = pl.col("tunnel"), pl.col("empty")

_not_fetched = _result.str.contains("^(?:TAG_)?NONE").fill_null(False)
_no_server = pl.col("hierarchy").is_in(["HIER_NONE", "NONE"]).fill_null(False)
_made_by_squid = _no_server & ~_result.str.contains("HIT", literal=True).fill_null(False)

# With SslBump, each TLS connection first logs a CONNECT of no bytes, whatever becomes of it.
_handshake = (
    _tunnel
    & _status.is_in([0, 200]).fill_null(True)
    & pl.when(_result.is_null()).then(_empty.fill_null(False)).otherwise(_not_fetched & _empty.fill_null(True))
)
# Squid 5 logs a working splice with status 500, and e2guardian a tunnel with neither method nor status.
_carried_bytes = (_tunnel | pl.col("no_method")) & ~_empty.fill_null(True) & ~_not_fetched & ~_no_server

_goes_on = _mode.is_in(["splice", "bump", "none", "client-first", "server-first"]).fill_null(False)
# An intercepted connection has no status, and no name but its SNI.
_intercepted = _handshake & (_status == 0) & ~pl.col("has_name")
_is_refusal = _result.str.starts_with("TCP_DENIED").fill_null(False) | _mode.eq_missing("terminate")
_is_redirect = _result.str.starts_with("TCP_REDIRECT").fill_null(False)
_is_forbidden, _moved = _status.is_in([403, 451]), _status.is_between(300, 399)

# A handshake is left to the lines after it if the log says that there will be some, or if it names no site.
ROUTINE = _result.str.starts_with("UDP_") | (
    _handshake & ~_is_refusal & ~pl.col("diverted") & ~given("error") & (_goes_on | _intercepted)
)


def read_outcome(options: LogOptions) -> pl.Expr:
    refused = _is_refusal
    # A config that says which redirects are refusals leaves the others as merely not served.
    if not any(stated.startswith("TCP_REDIRECT") for stated in options.denied_results):
        refused |= _is_redirect
    for code, _, code_status in (stated.partition("/") for stated in options.denied_results):
        refused |= _result.str.starts_with(code) & (_status == int(code_status) if code_status else True)
    # The status of a tunnel is always a proxy's, never the site's.
    by_a_proxy = _made_by_squid | _tunnel
    icap_page = _not_fetched & _no_server & _status.is_between(200, 399) & ~_handshake
    # A parent's block page can't be told from the site's own 403.
    perhaps_blocked = pl.col("hierarchy").str.contains("PARENT|CARP") & _is_forbidden
    return outcome(
        challenged=(_status == 407) | (_result.str.starts_with("TCP_DENIED") & (_status == 401)),
        denied=refused | icap_page | (by_a_proxy & _is_forbidden) | (_tunnel & _moved & ~_is_redirect),
        failed=_handshake
        | _is_redirect
        | perhaps_blocked
        | (by_a_proxy & _status.is_between(400, 499))
        | (((_status == 0) | (_status >= 500)) & ~_carried_bytes),
    )
