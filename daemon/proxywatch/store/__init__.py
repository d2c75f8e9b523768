"""What outlives the process: the SQLite state and the alert log."""
