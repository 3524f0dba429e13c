"""Decides whether there is an edge, and says why in text and in JSON. docs/verdict.md gives the rules."""
