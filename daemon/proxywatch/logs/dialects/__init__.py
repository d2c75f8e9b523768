"""The layouts of log lines. Each cuts a line into fields, whose meaning is the same for all."""
