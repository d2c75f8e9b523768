"""The console: pages and forms over `review/`. No rule lives here."""
