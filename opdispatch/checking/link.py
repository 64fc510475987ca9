"""How a checked process reaches the check. Any Python may load this file, so it needs only the standard library.

Each message has a connection of its own. So none needs a disk, or a descriptor that a script could close or inherit.
"""

from __future__ import annotations

import contextlib
import json
import os
import pickle
import signal
import sys
from socket import SocketType  # the C class, which libraries that forbid or patch sockets leave alone
from typing import Any

VARIABLE = "OPDISPATCH_CHECK"
# Says "findings were lost" where no socket can be had. A process that does not expect this signal ignores it.
LOSS_SIGNAL = getattr(signal, "SIGURG", None)


class Link:
    def __init__(self) -> None:
        self.settings: dict[str, Any] = json.loads(os.environ[VARIABLE])
        self._saw_check = self._sees_check()  # not from inside a container

    def _sees_check(self) -> bool:
        return os.path.exists(f"/proc/{self.settings['parent']}")

    def is_orphaned(self) -> bool:
        """Whether the check was killed, and so could not end this process."""
        return self._saw_check and not self._sees_check()

    def send(self, subject: str, content: Any) -> bool:
        """Whether the message has left this process."""
        address = self.settings["address"]
        message = self.settings["secret"].encode() + pickle.dumps((subject, content))
        try:
            with contextlib.closing(SocketType(self.settings["family"])) as connection:
                connection.settimeout(None)
                connection.connect(address if isinstance(address, str) else tuple(address))
                connection.sendall(message)
        except OSError:
            return False
        return True

    def report_loss(self) -> None:
        if LOSS_SIGNAL:
            with contextlib.suppress(OSError):
                os.kill(self.settings["parent"], LOSS_SIGNAL)

    def report_unchecked(self, cause: str, command: str) -> None:
        if not self.send("unchecked", (cause, command)):
            self.report_loss()


class ReportTorchImport:
    """An import hook for a Python that cannot join, which matters only if it wants torch."""

    def __init__(self, link: Link) -> None:
        self.link = link

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if name in ("torch", "torch_npu"):
            self.link.report_unchecked("other_python", " ".join([sys.executable, *sys.argv]))
