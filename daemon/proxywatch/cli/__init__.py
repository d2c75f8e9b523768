"""The commands. Each imports its heavy libraries when it runs, so that the light ones start quickly."""
