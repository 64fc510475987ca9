"""The two phases: `prepare` checks and plans, and the Executor runs."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from opdispatch.api import dispatch, placement
from opdispatch.api.binding import BoundCall, bind
from opdispatch.core.errors import DispatchError, refusal
from opdispatch.core.specs import Launch, TensorSpec
from opdispatch.planning.ir import Plan
from opdispatch.planning.pipeline import Stored
from opdispatch.registry.scope import current_target
from opdispatch.runtime import backends
from opdispatch.traces import open_traces

if TYPE_CHECKING:
    from opdispatch.runtime.runner import Runner


def prepare(
    op: str,
    /,
    *args: Any,
    out: Any = None,
    arch: str | None = None,
    api: str = "aclnn",
    fuse: bool = True,
    **kwargs: Any,
) -> "Executor":
    """Check and plan a call as `execute` would, and run nothing. A TensorSpec may stand for any tensor."""
    call, plan = dispatch.checked(op, args, kwargs, out, current_target(arch), api)
    return Executor(call, plan, fuse)


def _layout(spec: TensorSpec) -> tuple[Any, ...]:
    """What matters of a spec: the stride of an axis of size 1 does not, nor any of an empty tensor."""
    strides = [stride for size, stride in zip(spec.shape, spec.strides, strict=True) if size > 1]
    return spec.shape, spec.dtype, strides if spec.nbytes else []


class Executor:
    """A planned call, made by `prepare`."""

    def __init__(self, call: BoundCall, plan: Plan, fuse: bool) -> None:
        self._call, self._plan, self._fuse = call, plan, fuse
        self._runner: Runner | None = None  # set by the first run, if later ones can skip binding and planning
        self._outs = call.outs if any(out is not None for out in call.outs) else ()
        self._held = (*call.values, *self._outs)
        self._fingerprint: Callable[[tuple[Any, ...]], Any] = id  # the real one needs Numba, and comes with the runner
        self._layouts = b""  # of what is held, as an array's shape and dtype can be changed in place
        self._dtypes: list[np.dtype] = []  # kept alive, as their addresses are in the layouts
        # A list of dims is read once, here: the caller may go on to change it.
        for position, parameter in enumerate(call.request.op.signature.parameters):
            if parameter.kind in ("int[]", "bool[]"):
                call.arguments[position] = call.values[position] = call.request.arguments[position]

    @property
    def launches(self) -> Sequence[Launch]:
        return self._plan.launches

    @property
    def workspace_size(self) -> int:
        """The bytes of intermediates that the launches need on the chip."""
        return self._plan.workspace_size

    @property
    def caveats(self) -> Sequence[str]:
        """Where the chip may launch something else than this plan says."""
        return self._plan.caveats

    def run(self, *tensors: Any, out: Any = None) -> Any:
        """Run on the prepared tensors as they are now, or on others of the same shapes, strides and dtypes."""
        is_repeated = not tensors and out is None and not open_traces.get()
        if is_repeated and self._runner and self._fingerprint(self._held) == self._layouts:
            values = self._call.values
            return self._runner.run(values, self._outs) if self._outs else self._runner.run_afresh(values)
        with dispatch.reporting_lack_of_memory(self._plan.op):
            return self._bind_and_run(tensors, out)

    def _bind_and_run(self, tensors: Sequence[Any], out: Any) -> Any:
        prepared = self._call
        request = prepared.request
        arguments = self._arguments_with(tensors) if tensors else prepared.arguments
        is_prepared_call = not tensors and out is None
        if out is None and not request.op.is_inplace:
            out = self._outs_for(arguments, bool(tensors))
        call = bind(request.op.name, arguments, {}, out, request.target, request.api)
        plan = dispatch.advised_plan_for(call.request, call.values)
        for (name, was), (_, now) in zip(self._plan.inputs, plan.inputs, strict=False):
            if _layout(was.spec) != _layout(now.spec):
                raise refusal(f"{plan.op}: {name} was prepared as {was.spec}, but is {now.spec}")
        result = dispatch.run(call, plan, self._fuse)
        # A scalar given as a 0-d array may change between runs, and with it the route.
        has_mutable_route = any(isinstance(call.values[slot], np.ndarray) for slot, _, _ in plan.guards)
        is_direct = not (plan.returns_self or plan.is_data_dependent or has_mutable_route)
        uses_numba = backends.host is backends.CPU  # as the fingerprint does
        if is_prepared_call and prepared.is_plain and is_direct and uses_numba:
            self._keep_runner(plan)
        return result

    def _keep_runner(self, plan: Plan) -> None:
        from opdispatch.kernels.cpu.fingerprints import fingerprinter

        self._runner = None
        self._fingerprint = fingerprinter()
        self._dtypes = [x.dtype for x in self._held if isinstance(x, np.ndarray)]
        self._layouts = self._fingerprint(self._held)
        if self._layouts:
            self._runner = dispatch.runner_for(plan, bool(self._fuse), backends.host)

    def _outs_for(self, arguments: Sequence[Any], has_other_tensors: bool) -> list[Any]:
        """The prepared outs, with a new array like each that must not or cannot be written."""
        outs = list(self._call.given_outs)
        for position, (given, spec) in enumerate(zip(outs, self._call.request.outs, strict=True)):
            if spec is not None and (has_other_tensors or isinstance(given, TensorSpec)):
                outs[position] = placement.empty_beside(dispatch.flattened(arguments), spec)
        return outs

    def _arguments_with(self, tensors: Sequence[Any]) -> list[Any]:
        """The prepared arguments, with these tensors in place of the prepared ones."""
        plan = self._plan
        others = [x for x in dispatch.flattened(tensors) if x is not None]
        if len(others) != len(plan.inputs):
            names = ", ".join(name for name, _ in plan.inputs)
            if len(plan.inputs) != len(tensors):
                raise DispatchError(
                    f"{plan.op}: run takes {len(plan.inputs)} tensors ({names}), but got {len(tensors)}"
                )
            others = list(tensors)  # a list of ints is one index
        remaining = iter(others)
        arguments = list(self._call.arguments)
        parameters = self._call.request.op.signature.parameters
        for position, (parameter, seen) in enumerate(zip(parameters, self._call.request.arguments, strict=True)):
            if isinstance(seen, TensorSpec | Stored):
                arguments[position] = next(remaining)
            elif parameter.kind == "Tensor[]" and seen:
                arguments[position] = [None if member is None else next(remaining) for member in seen]
        return arguments

    def __repr__(self) -> str:
        return f"<Executor {self._plan.op} on {self._plan.arch}: {len(self.launches)} launches>"

    def __str__(self) -> str:
        from opdispatch.api import views
        from opdispatch.output import text

        return text.as_text(views.plan_view(self._plan))

    def _repr_html_(self) -> str:
        from opdispatch.api import views
        from opdispatch.output import html

        rows = [
            [number, x.kernel, x.core, *(" ".join(map(str, specs)) for specs in (x.inputs, x.outputs)), x.reason]
            for number, x in enumerate(self.launches, 1)
        ]
        caveats = [f"caveat: {caveat}" for caveat in self.caveats]
        return html.notebook_table(views.plan_title(self._plan), [views.PLAN_COLUMNS, *rows], caveats)
