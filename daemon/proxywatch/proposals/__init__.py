"""Turns the minutes around each detection into proposals. No I/O and no clock."""
