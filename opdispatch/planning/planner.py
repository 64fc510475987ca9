"""What a family function plans with.

A family tells two stories. `launch` records what the chip does. `map` and `compute` add the work that gives the values
here, and stand for all the launches recorded since the last of them. With launches alone, an op is planned but not run.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Generic, cast

from typing_extensions import TypeVar

from opdispatch.core.dtypes import can_cast, chip_name, in_order
from opdispatch.core.errors import Diagnosis, DispatchError, refusal
from opdispatch.core.specs import MEMSET, Attribute, Core, Launch, Stake, TensorSpec
from opdispatch.planning import routing
from opdispatch.planning.ir import Buffer, Compute, Guard, Map, Scalar, Value
from opdispatch.planning.routing import Route
from opdispatch.registry.facts import Architecture, Op
from opdispatch.registry.options import Options
from opdispatch.registry.target import Target

T = TypeVar("T")
OptionsT = TypeVar("OptionsT", bound=Options, default=Options, covariant=True)


def dtype_refusal(
    name: str, dtype: str, allowed: Iterable[str], arch: Architecture, label: str | None = None
) -> DispatchError:
    """Users search for the chip's wording, so this contains it."""
    listed = in_order(allowed)
    wording = f"{chip_name(dtype)}, should be in dtype support list [{''.join(f'{chip_name(d)},' for d in listed)}]"
    plain = f"It is {dtype}, and {arch.name} takes {', '.join(listed) or 'no dtype here'}"
    return refusal(Diagnosis(f"{label or name} not implemented for {wording}", hint=plain, unlisted=(name, dtype)))


class Planner(Generic[OptionsT]):
    """One call's plan as it grows. `options` are the op's rules and lists on this chip, and `traits` the chip's own."""

    def __init__(self, target: Target, op: Op, values: Sequence[Any]) -> None:
        self.target, self.op = target, op
        self.registry, self.arch, self.traits = target.registry, target.arch, target.arch.traits
        self.options = cast(OptionsT, target.options(op))
        self._values = values
        self.api, self.api_reason = "aclnn", ""
        self.outs: list[Value | None] = []  # the caller's, or self for an in-place op
        self.out_is_self = False
        self.returns_self = False
        self.is_data_dependent = False
        self.first_constant_slot = 0
        self.launches: list[Launch] = []
        self.touched: list[list[Buffer]] = []  # by each launch
        self.work: list[Map | Compute] = []
        self.constants: list[tuple[Any, str]] = []
        # Scalars come with the call, and the last kernel writes a contiguous out itself.
        self.outside_workspace: set[Buffer] = set()
        self.guards: list[Guard] = []
        self.caveats: dict[str, Stake] = {}
        self.narrowings: list[str] = []
        self._claimed = 0

    # Facts

    def route(self, kernel: str, dtype: str, inputs: Sequence[Value] = (), declined: str | None = None) -> Route:
        """Where a launch would go, without recording it."""
        return routing.route(self.target, kernel, dtype, dtype, inputs, declined)

    def on_aicore(self, kernel: str, dtype: str) -> bool:
        """Whether the dtype is in this very kernel's AiCore list."""
        return dtype in self.target.dtypes(self.registry.kernels[kernel].aicore)

    # Checks

    def require(self, name: str, dtype: str, label: str | None = None) -> None:
        """Refuse a dtype that the op's `accepts` does not list under this name."""
        if name not in self.op.accepts:
            return
        if dtype not in (allowed := self.target.dtypes(self.op.accepts[name])):
            raise dtype_refusal(name, dtype, allowed, self.arch, label)

    def require_same_dtype(self, /, **values: Value) -> None:
        (first, x), *others = values.items()
        for name, other in others:
            if other.dtype != x.dtype:
                cause = f"{name} is {other.dtype}, but must have the dtype of {first}, {x.dtype}"
                found = f"{first} {chip_name(x.dtype)} and {name} {chip_name(other.dtype)}"
                raise refusal(Diagnosis(cause, wording=f"Expected both tensors to have same dtype, but found {found}"))

    def require_castable(self, dtype: str, target: str, source: str = "the result") -> None:
        if not can_cast(dtype, target):
            raise refusal(f"{source} is {dtype}, which cannot be cast to {target}")

    def dim(self, dim: int, rank: int, name: str = "dim") -> int:
        """A dimension counted from the front. A 0-d tensor has the one dimension 0."""
        rank = max(rank, 1)
        if not -rank <= dim < rank:
            raise refusal(f"{name} is {dim}, but must lie in [{-rank}, {rank - 1}]")
        return dim % rank

    def check_range(self, name: str, x: Value, low: int, high: int) -> None:
        """Refuse, on each run and before anything is written, an integer tensor with a value outside [low, high)."""
        self.check("check_range", [x], name=name, low=low, high=high)

    def check(self, routine: str, inputs: Sequence[Value], **params: Any) -> None:
        """Run a routine that writes nothing and may raise BadData."""
        if all(x.size for x in inputs):
            self.work.append(Compute(routine, tuple(inputs), (), None, (), params))

    def guard(self, scalar: Scalar, question: Callable[[Any], T]) -> T:
        """Ask about a scalar's value. The plan then serves only values with the same answer."""
        value = self._values[scalar.slot]
        answer = question(value.item() if hasattr(value, "item") else value)
        self.guards.append((scalar.slot, question, answer))
        return answer

    def caveat(self, text: str, stake: Stake = "launches") -> None:
        """Say where the chip may do something else than this plan, and the most that this could change."""
        self.caveats.setdefault(text, stake)

    def narrowing(self, text: str) -> None:
        """Say that the chip computes in less precision than it was given."""
        self.narrowings.append(text)
        self.caveat(text, "values")

    # Values

    def out_dtype(self, default: str, position: int = 0) -> str:
        """The dtype of the caller's output, or else of the one that will be made."""
        out = self.outs[position]
        if out is None:
            signature = self.op.signature
            self.require(signature.outputs[0 if signature.returns_list else position], default)
        return out.dtype if out else default

    def new(self, shape: Sequence[int], dtype: str) -> Value:
        """A contiguous intermediate."""
        return Value.of(Buffer(TensorSpec(shape, dtype)))

    def constant(self, value: Scalar | complex, dtype: str) -> Value:
        """A scalar argument or a fixed number as a 0-d tensor, rounded to this dtype on the host."""
        if not isinstance(value, Scalar):
            own = {bool: "bool", int: "int64", float: "float64", complex: "complex128"}[type(value)]
            self.constants.append((value, own))
            value = Scalar(own, slot=self.first_constant_slot + len(self.constants) - 1)
        given, result = Value.of(Buffer(TensorSpec((), value.dtype), value.slot)), self.new((), dtype)
        self.outside_workspace.add(result.buffer)
        return self.assign(result, given)

    # Launches and work

    def launch(
        self,
        kernel: str | Route,
        inputs: Sequence[Value],
        outputs: Sequence[Value],
        *,
        by: str | None = None,
        hidden: bool = False,
        declined: str | None = None,
        attributes: Mapping[str, Attribute] | None = None,
        is_cleared: bool = False,
    ) -> Route:
        """Record a launch. The dtype `by`, or else the first input's, picks its core, unless a Route is given.

        `hidden` marks a copy or cast that the caller did not ask for. `declined` says why the kernel cannot take
        this call on AiCore, whatever its dtype. `is_cleared` puts a MemSet first, as the chip's `cleared_kernels`
        always have. A launch whose outputs are all empty is dropped.
        """
        if not any(x.size for x in outputs):
            return Route(kernel, "AiCore", "") if isinstance(kernel, str) else kernel
        if isinstance(kernel, str):
            dtype = by or (inputs or outputs)[0].dtype
            result_dtype = outputs[0].dtype if self.registry.kernels[kernel].targets else dtype
            kernel = routing.route(self.target, kernel, dtype, result_dtype, inputs, declined)
        if kernel.core == "AiCore" and (is_cleared or kernel.kernel in self.traits.cleared_kernels.split()):
            clearing = Route(MEMSET, "AiCore", f"{kernel.kernel} needs zeroed memory on {self.arch.name}")
            self._record(clearing, [], [])  # the profiler gives it no shapes
        self._record(kernel, inputs, outputs, hidden, attributes)
        return kernel

    def _record(
        self,
        kernel: Route,
        inputs: Sequence[Value],
        outputs: Sequence[Value],
        hidden: bool = False,
        attributes: Mapping[str, Attribute] | None = None,
    ) -> None:
        self.launches.append(
            Launch(
                op=self.op.runs_as or self.op.name,
                kernel=kernel.kernel,
                core=kernel.core,
                inputs=tuple(x.spec for x in inputs),
                outputs=tuple(x.spec for x in outputs),
                reason=self.api_reason + kernel.reason,
                arch=self.arch.name,
                api=self.api,
                hidden=hidden and not self.options.is_copy,
                attributes=tuple((attributes or {}).items()),
            )
        )
        self.touched.append([x.buffer for x in (*inputs, *outputs)])

    def launch_new(
        self, kernel: str, inputs: Sequence[Value], shape: Sequence[int], dtype: str, **options: Any
    ) -> Value:
        """`launch` into a new intermediate, which holds no data here unless later work writes it."""
        result = self.new(shape, dtype)
        self.launch(kernel, inputs, [result], **options)
        return result

    def _claim(self) -> tuple[Core | None, tuple[int, ...]]:
        """The launches that no work stands for yet: the core of the main ones, and the positions of all."""
        claimed = tuple(range(self._claimed, len(self.launches)))
        self._claimed = len(self.launches)
        launches = [self.launches[position] for position in claimed]
        main_launches = [launch for launch in launches if not launch.hidden] or launches
        if not main_launches:
            return None, claimed
        return "AiCpu" if any(launch.core == "AiCpu" for launch in main_launches) else "AiCore", claimed

    def map(self, function: str | Callable[..., Any], inputs: Sequence[Value], target: Value) -> Value:
        """Write a scalar function into a view. Neighbouring maps fuse."""
        if target.size:
            self.work.append(Map(function, tuple(inputs), (target,), *self._claim()))
        return target

    def assign(self, target: Value, source: Value) -> Value:
        """A copy that is only a way to compute here, and stands for no launch."""
        if target.size:
            self.work.append(Map("copy", (source,), (target,), None, ()))
        return target

    def compute(self, routine: Any, inputs: Sequence[Value], outputs: Sequence[Value], **params: Any) -> None:
        """Run a Routine: its native form if the main launch is on AiCore. Outputs keep what earlier work wrote."""
        if any(x.size for x in outputs):
            self.work.append(Compute(routine, tuple(inputs), tuple(outputs), *self._claim(), params))
