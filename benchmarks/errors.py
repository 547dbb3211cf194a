"""The error that skips a row of the table."""


class UnavailableError(Exception):
    """A benchmark's data or device is missing."""
