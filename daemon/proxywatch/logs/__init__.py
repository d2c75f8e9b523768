"""Turns lines of any dialect into one frame of requests. No I/O and no clock."""
