"""Follows web-proxy logs, alerts on unwanted destinations and proposes what the blocklist missed."""
