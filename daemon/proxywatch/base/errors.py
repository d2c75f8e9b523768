"""Errors whose message is written for the admin. The command line prints them without a traceback."""


class ProxywatchError(Exception):
    """The job could not be done."""

    exit_status = 1


class InputError(ProxywatchError):
    """Bad usage, config or input."""

    exit_status = 2
