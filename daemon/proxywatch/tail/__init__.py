"""Finds log files, follows them and hands out each whole line once."""
