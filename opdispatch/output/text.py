"""Text and tables for a terminal."""

import functools
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from opdispatch.core.specs import TensorSpec

MOST_PADDING = 60
CORE_STYLES = {"AiCore": "green", "AiCpu": "bold yellow", "ViewCopy": "bold yellow", "accepted": "cyan"}

spec_text = functools.lru_cache(1 << 14)(TensorSpec.__str__)


def printable(text: str) -> str:
    """With control characters spelled out, so that a terminal shows it as it is."""
    return text if text.isprintable() else "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def plain(text: object, style: str = "") -> Text:
    """Text in which Rich sees no markup."""
    return Text("-", "dim") if text is None else Text(printable(str(text)), style)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{('es' if noun.endswith('ch') else 's') * (count != 1)}"


def most_of(names: Counter[str], limit: int = 4) -> str:
    listed = ", ".join(name for name, _ in names.most_common(limit))
    return listed + f" and {len(names) - limit} more" * (len(names) > limit)


def table(*headers: str, right: Iterable[str] = ()) -> Table:
    result = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        result.add_column(plain(header), justify="right" if header in right else "left", overflow="fold")
    return result


def size_text(nbytes: float) -> str:
    units = ("B", "KiB", "MiB", "GiB", "TiB")
    power = min(max(int(nbytes).bit_length() - 1, 0) // 10, len(units) - 1)
    return f"{nbytes / 1024**power:.1f} {units[power]}" if power else f"{nbytes:.0f} B"


def time_text(nanoseconds: float) -> str:
    scale, unit = (1e9, "s") if nanoseconds >= 1e9 else (1e6, "ms") if nanoseconds >= 1e6 else (1e3, "us")
    return f"{nanoseconds / scale:.1f} {unit}"


def aligned(rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    """Rows as plain lines, the first a header. Rich would take minutes over a long list."""
    texts = [["-" if cell is None else printable(str(cell)) for cell in row] for row in rows]
    widths = [min(MOST_PADDING, max(map(len, column))) for column in zip(*texts, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in texts)


def as_text(view: RenderableType, width: int = 140) -> str:
    buffer = io.StringIO()
    Console(file=buffer, width=width, color_system=None, force_jupyter=False).print(view)
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())
