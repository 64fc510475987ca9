"""The check's end of the link: it listens to the processes of one run."""

import contextlib
import os
import pickle
import secrets
import selectors
import socket
import sys
from collections import deque
from typing import Any

from opdispatch.checking.updates import Received
from opdispatch.reports.model import Finding, Gap, GapCause, Run, Uncaught, merged
from opdispatch.reports.sites import encodable
from opdispatch.traces import Trace

READ_BYTES = 1 << 20
LONGEST_COMMAND = 200  # characters that a gap keeps
MOST_GAPS = 20
MOST_EXCEPTIONS = 5


def _listener() -> socket.socket:
    """It has no file, which a script could remove or a kill leave behind."""
    if sys.platform == "linux":
        name = f"\0opdispatch-{secrets.token_hex(8)}"
        return socket.create_server(name, family=socket.AF_UNIX, backlog=socket.SOMAXCONN)
    return socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN)


class Inbox:
    def __init__(self) -> None:
        self.joined: set[int] = set()  # process ids
        self.gaps: list[Gap] = []
        self.exceptions: deque[Uncaught] = deque(maxlen=MOST_EXCEPTIONS)
        self.lines_run: dict[str, set[int]] = {}  # by loaded file, of the lines that a scan would report
        self._received: dict[tuple[int, int], Received] = {}
        self._secret = secrets.token_hex(16).encode()  # other users of the machine can connect too
        self._listener = _listener()
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._listener, selectors.EVENT_READ)

    def close(self) -> None:
        for key in list(self._selector.get_map().values()):
            key.fileobj.close()  # type: ignore[union-attr]
        self._selector.close()

    def link_settings(self) -> dict[str, Any]:
        address = self._listener.getsockname()
        return {
            "family": self._listener.family,
            "address": address.decode() if isinstance(address, bytes) else address,
            "secret": self._secret.decode(),
            "parent": os.getpid(),
        }

    def add_gap(self, cause: GapCause, command: str = "") -> None:
        gap = Gap(cause, encodable(command[:LONGEST_COMMAND]))
        if gap not in self.gaps and len(self.gaps) < MOST_GAPS:
            self.gaps.append(gap)

    def receive(self, seconds: float) -> bool:
        """Whether anything came within this time."""
        events = self._selector.select(seconds)
        for key, _ in events:
            if key.fileobj is self._listener:
                connection, _ = self._listener.accept()
                self._selector.register(connection, selectors.EVENT_READ, bytearray())
            else:
                self._read(key.fileobj, key.data)
        return bool(events)

    def drain(self) -> None:
        while self.receive(0):
            pass
        for key in list(self._selector.get_map().values()):
            if key.data:
                self._deliver(key.data)

    def _read(self, connection: Any, message: bytearray) -> None:
        with contextlib.suppress(ConnectionError):
            if piece := connection.recv(READ_BYTES):
                message += piece
                if self._secret.startswith(message[: len(self._secret)]):
                    return
        self._selector.unregister(connection)
        connection.close()
        self._deliver(message)

    def _deliver(self, message: bytearray) -> None:
        if not message.startswith(self._secret):
            return
        try:
            subject, content = pickle.loads(message[len(self._secret) :])
        except (EOFError, pickle.UnpicklingError):  # its sender was killed before the call returned
            return
        except (AttributeError, ImportError):  # from another release of opdispatch
            self.add_gap("lost")
            return
        if subject == "joined":
            self.joined.add(content)
        elif subject == "lines":
            file, lines = content
            self.lines_run.setdefault(file, set()).update(lines)
        elif subject == "uncaught":
            if content not in self.exceptions:  # ranks often fail alike
                self.exceptions.append(content)
        elif subject == "unchecked":
            self.add_gap(*content)
        else:
            self._received.setdefault(content.process, Received(content.run)).add(content)

    def has_simulated(self, process_id: int) -> bool:
        return any(sender == process_id for _, sender in self._received)

    def gathered(self, arch: str) -> tuple[list[Finding], Run]:
        return merged(arch, (self._received[process].report() for process in sorted(self._received)))

    def traces(self) -> list[Trace]:
        """Where several ranks launched, each stands for a device, so that their launches do not run together."""
        ranks = {each.rank for each in self._received.values() if each.launches} - {None}
        return [self._received[process].trace(marks_rank=len(ranks) > 1) for process in sorted(self._received)]
