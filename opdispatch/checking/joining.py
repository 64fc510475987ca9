"""What each Python under a check does as it starts."""

import os
import sys

from opdispatch.checking import child, spawning, watched_lines
from opdispatch.checking.link import Link


def join() -> None:
    if any(isinstance(hook, child.AfterTorch) for hook in sys.meta_path):
        return
    link = Link()
    process = child.Child(link)

    def announce() -> None:
        link.send("joined", os.getpid())

    announce()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=announce)
    spawning.pass_check_on(link, before_exec=process.send)
    child.watch_imports(process)
    watched_lines.watch(link)
