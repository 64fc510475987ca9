"""Commands that plan or run a call. They import NumPy when they start, so that look-ups need not."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any

import typer

import opdispatch
from opdispatch.api.views import plan_view
from opdispatch.cli.common import Arch, AsJson, RegistryFiles, show, show_json
from opdispatch.core.errors import DispatchError
from opdispatch.core.notation import parse_call, parse_value
from opdispatch.output.text import plain

Op = Annotated[str, typer.Argument(help="The op, such as Mul.", show_default=False)]
Api = Annotated[str, typer.Option(help="aclnn, or aclop for the older path.")]
_OTHERS = "Other arguments are numbers, words or lists, by position or as name=value."


def _word(text: str) -> str:
    if text.startswith("-"):
        raise DispatchError(f"no such option: {text}")
    return text


def explain(
    op: Op,
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            help=f"A tensor is 'float16[4,8]', 'float16[8,4].T', or with strides 'float16[4,8]@[16,2]'. {_OTHERS}"
        ),
    ] = None,
    arch: Arch = None,
    out: Annotated[str | None, typer.Option(help="The output tensor, or a list of them.")] = None,
    api: Api = "aclnn",
    as_json: AsJson = False,
    overlays: RegistryFiles = None,
) -> None:
    """Show what the chip would launch for a call, with no data."""
    args, kwargs = parse_call(arguments or [], _word)
    kwargs = {"out": parse_value(out) if out else None, "arch": arch, "api": api, **kwargs}
    plan = opdispatch.prepare(op, *args, **kwargs)._plan
    if not as_json:
        return show(plan_view(plan))
    launches = [dataclasses.asdict(launch) for launch in plan.launches]
    summary = {"op": plan.op, "arch": plan.arch, "workspace_size": plan.workspace_size, "caveats": plan.caveats}
    show_json(summary | {"launches": launches})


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
    api: Api = "aclnn",
    trace: Annotated[Path | None, typer.Option(help="Save the launches here, as JSON.")] = None,
    overlays: RegistryFiles = None,
) -> None:
    """Run a call on .npy files, and show its launches."""
    from opdispatch.cli import npy

    def read(text: str) -> Any:
        return npy.load(text) if "." in _word(text) or Path(text).is_file() else text

    args, kwargs = parse_call(arguments or [], read)
    kwargs = {"arch": arch, "api": api, **kwargs}
    with opdispatch.trace() as recorded:
        returned = opdispatch.execute(op, *args, **kwargs)
    results = [result for result in (returned if isinstance(returned, tuple) else [returned]) if result is not None]
    if len(output or ()) > len(results):
        raise DispatchError(f"{op} gives {len(results)} result{'s' * (len(results) != 1)}, so -o was given too often")
    if len({path.resolve() for path in output or ()}) < len(output or ()):
        raise DispatchError("-o names one file twice, so a result would be lost")
    typer.echo(recorded)
    for position, result in enumerate(results):
        path = output[position] if output and position < len(output) else None
        if path:
            npy.save(path, result)
        show(plain(f"{result.dtype}{list(result.shape)}: {f'written to {path}' if path else 'not saved (no -o)'}"))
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
