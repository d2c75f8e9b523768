"""The frame of requests that every dialect gives. What a log doesn't say is null."""

import polars as pl

Outcome = pl.Enum(["allowed", "denied", "challenged", "failed"])

# What was asked for, as far as the content type and the shape of the URL tell. The URL itself goes no further.
Content = pl.Enum(["page", "asset", "other"])

# The columns that `parse` prints.
PRINTED = pl.Schema(
    {
        "time": pl.Datetime("ms", "UTC"),  # as logged, which is when the request ended
        "client": pl.String(),  # its address, or its name where Squid logs those
        "user": pl.String(),
        "host": pl.String(),  # the name that was asked for; null for a bare address
        "ip": pl.String(),  # the server's public address
        "port": pl.Int32(),
        "method": pl.String(),
        "status": pl.Int64(),  # HTTP's, or one of ISA's own
        "referer_host": pl.String(),  # a name or a public address
        "proxy_category": pl.String(),  # what the proxy's own filter calls the site
        "uploaded": pl.Int64(),  # bytes
        "downloaded": pl.Int64(),  # bytes
        "duration_ms": pl.Int64(),
        "outcome": Outcome,  # `denied` is what the rest of the code calls refused
    }
)

REQUEST = pl.Schema(
    {
        **PRINTED,
        "tunnel": pl.Boolean(),  # a CONNECT, which hides what it carries
        "content": Content,  # null for a tunnel
        "browser": pl.Boolean(),  # whether the user agent is a browser's
        "line": pl.UInt32(),  # counted from 0 within the bytes parsed
    }
)


# A request as the engine gets it, in a batch.
BATCHED = pl.Schema(
    {
        **REQUEST,
        "source": pl.String(),  # its name in the config
        "history": pl.Boolean(),  # it was in the log when that was first seen, and is learnt from without alerting
    }
)
