"""Addresses, hosts and sites, and what is known of a site in the wider world."""
