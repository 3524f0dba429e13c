"""Reads what the trainer writes, as docs/files.md describes it."""
