"""Plans and traces as tables for a terminal."""

import io
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from opdispatch.plan import Plan
from opdispatch.specs import Launch, TensorSpec

if TYPE_CHECKING:
    from opdispatch.traces import Trace

CORE_STYLES = {"AiCore": "green", "AiCpu": "bold yellow", "ViewCopy": "bold yellow", "accepted": "cyan"}


def plain(text: object, style: str = "") -> Text:
    """Text that a terminal shows as it is: no markup, and control characters spelled out."""
    if text is None:
        return Text("-", "dim")
    return Text("".join(each if each.isprintable() else ascii(each)[1:-1] for each in str(text)), style)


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


def _specs(specs: Sequence[TensorSpec]) -> Text:
    return Text("\n".join(map(str, specs)))


def _cells(launch: Launch) -> list[Text]:
    kernel, core = plain(launch.kernel, "dim" if launch.hidden else "bold"), launch.core or ""
    return [kernel, plain(launch.core, CORE_STYLES.get(core, "")), _specs(launch.inputs), _specs(launch.outputs)]


def plan_view(plan: Plan) -> RenderableType:
    count = len(plan.launches)
    title = f"{plan.op} on {plan.arch}: {count} launch{'es' * (count != 1)}, workspace {size_text(plan.workspace_size)}"
    rows = table("#", "kernel", "core", "inputs", "outputs", "why")
    for number, launch in enumerate(plan.launches, 1):
        rows.add_row(str(number), *_cells(launch), plain(launch.reason))
    caveats = [plain(f"caveat: {caveat}", "cyan") for caveat in plan.caveats]
    return Group(plain(title, "bold"), *[rows] * bool(count), *caveats)


def trace_view(trace: "Trace") -> RenderableType:
    time_header = f"{trace.clock} time"
    rows = table("#", "arch", "op", "kernel", "core", "inputs", "outputs", "group", time_header, right=[time_header])
    for number, launch in enumerate(trace.launches, 1):
        op = launch.op if launch.api == "aclnn" else f"{launch.op} ({launch.api})"
        time = "" if launch.duration_ns is None else time_text(launch.duration_ns)
        rows.add_row(str(number), plain(launch.arch), plain(op), *_cells(launch), plain(launch.group), time)
    return rows


def as_text(view: RenderableType, width: int = 140) -> str:
    buffer = io.StringIO()
    Console(file=buffer, width=width, color_system=None, force_jupyter=False).print(view)
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())
