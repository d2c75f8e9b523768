"""A made-up day at a college, for `proxywatch demo`."""
