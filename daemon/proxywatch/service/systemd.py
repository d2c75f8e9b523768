"""Tells systemd how the daemon is doing, by the sd_notify protocol."""

import os
import socket
from contextlib import suppress


def notify(*assignments: str) -> None:
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    # A line break in a file's name would begin an assignment of its own.
    message = "\n".join(assignment.replace("\n", " ") for assignment in assignments).encode(errors="replace")
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.settimeout(0.2)
        channel.sendto(message, "\0" + address[1:] if address[0] == "@" else address)
