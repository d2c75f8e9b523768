"""What raises an alert, and what holds one back. No I/O and no clock."""
