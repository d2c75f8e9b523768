"""What a machine does over time that an infection would explain. No I/O and no clock."""
