"""Decides which requests are worth an alert: lists, the network and the detector set."""
