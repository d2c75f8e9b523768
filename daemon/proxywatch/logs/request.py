"""The frame of requests that every dialect gives. What a log doesn't say is null."""

import polars as pl

Outcome = pl.Enum(["allowed", "denied", "challenged", "failed"])

# What was asked for, as far as the content type and the shape of the URL tell. The URL itself goes no further.
Content = pl.Enum(["page", "asset", "other"])

# The columns that `parse` prints.
PRINTED = pl.Schema(
    {
        "time": pl.Datetime("ms", "UTC"),
        "client": pl.String(),
        "user": pl.String(),
        "host": pl.String(),
        "ip": pl.String(),
        "port": pl.Int32(),
        "method": pl.String(),
        "status": pl.Int64(),
        "referer_host": pl.String(),
        "proxy_category": pl.String(),
        "uploaded": pl.Int64(),
        "downloaded": pl.Int64(),
        "duration_ms": pl.Int64(),
        "outcome": Outcome,
    }
)

REQUEST = pl.Schema(
    {
        **PRINTED,
        "tunnel": pl.Boolean(),
        "content": Content,
        "browser": pl.Boolean(),  # whether the user agent is a browser's
        "line": pl.UInt32(),  # counted from 0 within the bytes parsed
    }
)
