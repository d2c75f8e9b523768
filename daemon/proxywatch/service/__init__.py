"""The daemon around the engine: its loop, signals, systemd and metrics."""
