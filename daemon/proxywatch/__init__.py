"""Follows web-proxy logs, alerts on unwanted destinations and proposes what the blocklist missed."""

from proxywatch.base.processor import prefer_fast_polars

prefer_fast_polars()
