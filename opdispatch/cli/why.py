"""The command that explains a chip's log."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Annotated

import typer
from rich.console import Console

from opdispatch.cli.common import Arch, AsJson, CannVersion, RegistryFiles, ReleaseName, show_caveats, show_json
from opdispatch.core.errors import DispatchError
from opdispatch.registry.scope import current_target

# In these no form would be found, which would read as a log without errors.
COMPRESSED_STARTS = (b"\x1f\x8b", b"PK\x03\x04", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh9")


@contextlib.contextmanager
def _opened(path: Path | None) -> Iterator[IO[bytes]]:
    if path is None or str(path) == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise DispatchError("name a log, or pipe one in: python train.py 2>&1 | opdispatch why")
        yield sys.stdin.buffer
        return
    try:
        with path.open("rb") as file:
            if file.peek().startswith(COMPRESSED_STARTS):
                raise DispatchError(f"{path} is compressed; unpack it, or pipe its text in")
            yield file
    except OSError as error:
        raise DispatchError(f"cannot read {path}: {error.strerror}") from None


def why(
    log: Annotated[Path | None, typer.Argument(help="The log; standard input by default.", show_default=False)] = None,
    arch: Arch = None,
    release: ReleaseName = None,
    cann: CannVersion = None,
    as_json: AsJson = False,
    overlays: RegistryFiles = None,
) -> None:
    """Explain the errors in the log of a run on a chip, the root cause first."""
    from opdispatch.logs import view
    from opdispatch.logs.causes import explained
    from opdispatch.logs.reading import read_log

    target = current_target(arch, release, cann)
    with _opened(log) as file:
        reading = read_log(file)
    causes = [explained(incident, target) for incident in reading.incidents]
    show_caveats(target.release.caveats)
    if as_json:
        listed = [cause.as_json() for cause in causes]
        show_json({"causes": listed, "set_aside": reading.set_aside, "is_complete": reading.is_complete})
    else:
        Console(highlight=False, soft_wrap=True).print(*view.lines(causes, reading), sep="\n")
