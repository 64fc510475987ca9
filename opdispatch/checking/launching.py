"""From the command that a user types to Python's arguments."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from opdispatch.core.errors import DispatchError

LAUNCHERS = {"torchrun": "torch.distributed.run", "accelerate": "accelerate.commands.accelerate_cli"}


def python_arguments(command: list[str]) -> list[str]:
    first, *rest = command
    if first == "-m":
        if not rest:
            raise DispatchError("-m needs the name of a module")
        return command
    if first.startswith("-"):
        raise DispatchError(f"no such option: {first}")
    if Path(first).exists():
        return command
    if first in LAUNCHERS:
        return ["-m", LAUNCHERS[first], *rest]
    if first in ("python", "python3") and rest:
        return python_arguments(rest)
    hint = "; check runs a Python script, -m module, torchrun or accelerate" if shutil.which(first) else ""
    raise DispatchError(f"cannot read {first}: No such file{hint}")


def visible_devices(arguments: Sequence[str]) -> dict[str, str]:
    """Variables for `accelerate launch`, which starts several processes only where it sees several devices."""
    match = re.match(r"-m accelerate\S* .*?--num[-_]processes[ =](?P<count>\d{1,3})\b", " ".join(arguments))
    if not match:
        return {}
    devices = range(int(match["count"]))
    return {"ASCEND_RT_VISIBLE_DEVICES": ",".join(map(str, devices))}
