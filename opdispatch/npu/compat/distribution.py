"""pip's record of the simulated torch_npu. diffusers, for one, takes a package that has none for absent."""

import contextlib
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from opdispatch.npu.compat import versions


class _Record(metadata.Distribution):
    def read_text(self, filename: str) -> str | None:
        if filename != "METADATA":
            return None
        return f"Metadata-Version: 2.1\nName: torch_npu\nVersion: {versions.of_torch_npu()}\n"

    def locate_file(self, path: Any) -> Any:
        return Path(path)


class _Finder(metadata.DistributionFinder):
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        """It finds no module."""

    def find_distributions(self, context: Any = None) -> list[metadata.Distribution]:
        name = getattr(context, "name", None) or ""
        return [_Record()] if canonicalize_name(name) == "torch-npu" else []


@contextlib.contextmanager
def recorded() -> Iterator[None]:
    """The finder comes last, so an installed torch_npu keeps its own record."""
    finder = _Finder()
    sys.meta_path.append(finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
