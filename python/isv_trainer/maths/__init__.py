"""Statistics on plain arrays, which know nothing of runs."""
