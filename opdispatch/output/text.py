"""Text and tables for a terminal."""

import functools
import io
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from opdispatch.core.specs import Launch, TensorSpec

MOST_PADDING = 60
SIZE_UNITS = ("B", "KiB", "MiB", "GiB", "TiB")
CORE_STYLES = {"AiCore": "green", "AiCpu": "bold yellow", "ViewCopy": "bold yellow", "accepted": "cyan"}

spec_text = functools.lru_cache(1 << 14)(TensorSpec.__str__)


def specs_text(specs: Iterable[TensorSpec]) -> str:
    return " ".join(map(spec_text, specs))


def attribute_texts(launch: Launch) -> list[str]:
    """Such as `groups=2` and `stride=[1,1]`."""
    texts = []
    for name, value in launch.attributes:
        written = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
        texts.append(f"{name}={written}")
    return texts


def printable(text: str) -> str:
    """With control characters spelled out, so that a terminal shows it as it is."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)


def plain(text: object, style: str = "") -> Text:
    """Text in which Rich sees no markup."""
    return Text("-", "dim") if text is None else Text(printable(str(text)), style)


def counted(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    ending = "es" if noun.endswith("ch") else "s"
    return f"{count:,} {noun}{ending}"


def most_of(names: Counter[str], limit: int = 4) -> str:
    listed = ", ".join(name for name, _ in names.most_common(limit))
    return f"{listed} and {len(names) - limit} more" if len(names) > limit else listed


def table(*headers: str, right: Iterable[str] = ()) -> Table:
    result = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        result.add_column(plain(header), justify="right" if header in right else "left", overflow="fold")
    return result


def size_text(nbytes: float) -> str:
    for power in reversed(range(1, len(SIZE_UNITS))):
        if nbytes >= 1024**power:
            return f"{nbytes / 1024**power:.1f} {SIZE_UNITS[power]}"
    return f"{nbytes:.0f} B"


def time_text(nanoseconds: float) -> str:
    if nanoseconds >= 1e9:
        return f"{nanoseconds / 1e9:.1f} s"
    if nanoseconds >= 1e6:
        return f"{nanoseconds / 1e6:.1f} ms"
    return f"{nanoseconds / 1e3:.1f} us"


def estimate_text(nanoseconds: float) -> str:
    """To two figures, which is more than an estimate can promise."""
    rounded = float(f"{nanoseconds:.2g}")
    for unit, size in (("s", 1e9), ("ms", 1e6)):
        if rounded >= size:
            return f"{rounded / size:,g} {unit}"
    return f"{rounded / 1e3:g} us"


def estimate_label(soc: str) -> str:
    return f"estimated kernel time on {soc}, without gaps or communication"


def microseconds_text(nanoseconds: int) -> str:
    """With every digit, which a float would not keep."""
    return f"{nanoseconds // 1000}.{nanoseconds % 1000:03}"


def cell_text(cell: Any) -> str:
    return "-" if cell is None else printable(str(cell))


def aligned(rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    """Rows as plain lines, the first a header. Rich would take minutes over a long list."""
    texts = [list(map(cell_text, row)) for row in rows]
    widths = [min(MOST_PADDING, max(map(len, column))) for column in zip(*texts, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in texts)


def as_text(view: RenderableType, width: int = 140) -> str:
    buffer = io.StringIO()
    Console(file=buffer, width=width, color_system=None, force_jupyter=False).print(view)
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())
