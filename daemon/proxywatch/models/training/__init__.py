"""From logs and lists to a model."""
