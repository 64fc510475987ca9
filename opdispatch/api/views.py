"""A plan as a table."""

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from opdispatch.core.specs import Launch, TensorSpec
from opdispatch.output.text import (
    CORE_STYLES,
    attribute_texts,
    counted,
    estimate_label,
    estimate_text,
    plain,
    size_text,
    table,
)
from opdispatch.planning.ir import Plan

PLAN_COLUMNS = ("#", "kernel", "core", "inputs", "outputs", "why")


def _specs(specs: Sequence[TensorSpec]) -> Text:
    return Text("\n".join(map(str, specs)))


def _cells(launch: Launch) -> list[Text]:
    kernel, core = plain(launch.kernel, "dim" if launch.hidden else "bold"), launch.core or ""
    inputs = Text("\n").join([*map(plain, launch.inputs), *(plain(text, "dim") for text in attribute_texts(launch))])
    return [kernel, plain(launch.core, CORE_STYLES.get(core, "")), inputs, _specs(launch.outputs)]


def plan_title(plan: Plan) -> str:
    launches = counted(len(plan.launches), "launch")
    under = "" if plan.release.is_latest else f" under {plan.release}"
    return f"{plan.op} on {plan.arch}{under}: {launches}, workspace {size_text(plan.workspace_size)}"


def _estimates_view(launches: Sequence[Launch]) -> list[RenderableType]:
    if not (launches and launches[0].soc):
        return []
    times = [launch.estimate_ns for launch in launches]
    texts = ["unknown" if time is None else estimate_text(time) for time in times]
    total = f" = {estimate_text(sum(filter(None, times)))}" if len(times) > 1 and None not in times else ""
    return [plain(f"{estimate_label(launches[0].soc)}: {' + '.join(texts)}{total}")]


def plan_view(plan: Plan, estimated: Sequence[Launch] = ()) -> RenderableType:
    """`estimated` are its launches with their estimates."""
    rows = table(*PLAN_COLUMNS)
    for number, launch in enumerate(plan.launches, 1):
        rows.add_row(str(number), *_cells(launch), plain(launch.reason))
    caveats = [plain(f"caveat: {caveat}", "cyan") for caveat in plan.caveats]
    title = plain(plan_title(plan), "bold")
    if not plan.launches:
        return Group(title, *caveats)
    return Group(title, rows, *_estimates_view(estimated), *caveats)
