"""What the admin reads and decides on: pending proposals, exports and the report."""
