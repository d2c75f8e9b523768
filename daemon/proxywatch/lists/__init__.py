"""Blocklists, allowlists and lists of clients: reading them, and matching against them."""
