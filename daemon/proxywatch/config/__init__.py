"""The YAML config: its keys, and reading it with errors that an admin can act on."""
