"""Commands that plan or run a call. They import NumPy when they start, so that look-ups need not."""

import dataclasses
import itertools
from pathlib import Path
from typing import Annotated, Any

import typer

import opdispatch
from opdispatch.api.views import plan_view
from opdispatch.cli.common import (
    Arch,
    AsJson,
    CannVersion,
    RegistryFiles,
    ReleaseName,
    SocName,
    show,
    show_caveats,
    show_json,
)
from opdispatch.core.errors import DispatchError
from opdispatch.core.notation import parse_call, parse_value
from opdispatch.core.specs import PLAIN_FORMAT, Launch
from opdispatch.output.text import counted, plain
from opdispatch.registry.scope import asked_arch, current_facts

Op = Annotated[str, typer.Argument(help="The op, such as Mul.", show_default=False)]
Api = Annotated[str, typer.Option(help="aclnn, or aclop for the older path.")]
_OTHERS = "Other arguments are numbers, words or lists, by position or as name=value."


def _not_an_option(text: str) -> str:
    if text.startswith("-"):
        raise DispatchError(f"no such option: {text}")
    return text


def _launch_json(launch: Launch) -> dict[str, Any]:
    """As in a trace file, attributes and formats are left out where they say nothing."""
    data = dataclasses.asdict(launch)
    del data["findings"]  # only a check has any
    for spec in data["inputs"] + data["outputs"]:
        if spec["format"] == PLAIN_FORMAT:
            del spec["format"]
    del data["attributes"]
    if launch.attributes:
        data["attributes"] = dict(launch.attributes)
    return data


def explain(
    op: Op,
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            help=f"A tensor is 'float16[4,8]', 'float16[8,4].T', or with strides 'float16[4,8]@[16,2]'. {_OTHERS}"
        ),
    ] = None,
    arch: Arch = None,
    release: ReleaseName = None,
    cann: CannVersion = None,
    out: Annotated[str | None, typer.Option(help="The output tensor, or a list of them.")] = None,
    api: Api = "aclnn",
    as_json: AsJson = False,
    overlays: RegistryFiles = None,
    soc: SocName = None,
) -> None:
    """Show what the chip would launch for a call, with no data, and how long that would take."""
    from opdispatch.timing.model import architecture_of, time_model
    from opdispatch.traces.estimates import estimated

    facts = current_facts(release, cann)
    if arch is None and soc is not None:
        arch = architecture_of(facts, soc).name
    args, kwargs = parse_call(arguments or [], _not_an_option)
    kwargs = {"out": parse_value(out) if out else None, "arch": arch, "api": api, **kwargs}
    with opdispatch.use_arch(arch, release=release, cann=cann):
        plan = opdispatch.prepare(op, *args, **kwargs)._plan
    model = time_model(facts, asked_arch(kwargs["arch"]) or plan.arch, soc)
    launches = estimated(plan.launches, facts, model)
    if not as_json:
        show(plan_view(plan, launches))
        return
    show_json(
        {
            "op": plan.op,
            "arch": plan.arch,
            "soc": model.soc.name if model else None,
            "release": plan.release.name,
            "cann": plan.release.cann,
            "workspace_size": plan.workspace_size,
            "caveats": plan.caveats,
            "launches": [_launch_json(launch) for launch in launches],
        }
    )


def _check_outputs(op: str, paths: list[Path], result_count: int) -> None:
    if len(paths) > result_count:
        raise DispatchError(f"{op} gives {counted(result_count, 'result')}, so -o was given too often")
    if len({path.resolve() for path in paths}) < len(paths):
        raise DispatchError("-o names one file twice, so a result would be lost")


def run(
    op: Op,
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            help=f"A tensor is a .npy file; write a.npy:bfloat16 for a dtype that the file cannot name. {_OTHERS}"
        ),
    ] = None,
    output: Annotated[list[Path] | None, typer.Option("--output", "-o", help="A .npy file for each result.")] = None,
    arch: Arch = None,
    release: ReleaseName = None,
    cann: CannVersion = None,
    api: Api = "aclnn",
    trace: Annotated[Path | None, typer.Option(help="Save the launches here, as JSON.")] = None,
    overlays: RegistryFiles = None,
) -> None:
    """Run a call on .npy files, and show its launches."""
    from opdispatch.cli import npy

    def read(text: str) -> Any:
        text = _not_an_option(text)
        names_a_file = "." in text or Path(text).is_file()
        return npy.load(text) if names_a_file else text

    args, kwargs = parse_call(arguments or [], read)
    kwargs = {"arch": arch, "api": api, **kwargs}
    with opdispatch.use_arch(arch, release=release, cann=cann), opdispatch.trace() as recorded:
        returned = opdispatch.execute(op, *args, **kwargs)
    if not isinstance(returned, tuple):
        returned = (returned,)
    results = [result for result in returned if result is not None]
    paths = output or []
    _check_outputs(op, paths, len(results))
    typer.echo(recorded)
    show_caveats(current_facts(release, cann).release.caveats)
    for result, path in itertools.zip_longest(results, paths):
        if path:
            npy.save(path, result)
        fate = f"written to {path}" if path else "not saved (no -o)"
        show(plain(f"{result.dtype}{list(result.shape)}: {fate}"))
    if trace:
        recorded.save(trace)


def warmup(
    ops: Annotated[
        list[str] | None, typer.Argument(help="The ops; all of them by default.", show_default=False)
    ] = None,
    dtype: Annotated[
        list[str] | None, typer.Option(help="A dtype to compile for; by default the floats up to 32 bits.")
    ] = None,
    arch: Arch = None,
    overlays: RegistryFiles = None,
) -> None:
    """Compile kernels ahead of time, into the disk cache."""
    from rich.progress import track

    from opdispatch.api.warmup import compilations

    pending = compilations(ops or (), dtype or ("float32", "float16", "bfloat16"), arch)
    for compile_one in track(pending, "Compiling"):
        compile_one()
    show(plain(f"The kernels of {len(pending)} calls are compiled."))
