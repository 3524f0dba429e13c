"""Reads the folders that the trainer writes, and judges them. Importing this needs only the standard library."""


class InputError(Exception):
    """A folder or file that cannot be used. The text names it and the cause."""
