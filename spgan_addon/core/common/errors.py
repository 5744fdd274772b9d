"""The exception that every interface reports as a message without a traceback."""


class SpganError(Exception):
    """Invalid input or an impossible request. The message names the input and the cause."""
