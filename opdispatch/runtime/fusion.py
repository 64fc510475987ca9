"""From a plan's work to the steps that run: results go straight to `out`, and neighbouring maps become one pass.

A plan computes into intermediates, and ends with write-backs: the copies from those into the caller's arrays.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from opdispatch.core.specs import Core, TensorSpec
from opdispatch.kernels.formulas import Formula
from opdispatch.planning.ir import Buffer, Compute, Map, Plan, Value
from opdispatch.runtime.widening import without_widening_casts

MAX_PASS_INPUTS = 24
SELF_SLOT = 0  # that of an op's first argument


@dataclass(frozen=True)
class Pass:
    """A formula over views, written to another in one sweep."""

    formula: Formula
    inputs: tuple[Value, ...]
    outputs: tuple[Value]
    core: Core | None  # None where it stands for no launch
    launches: tuple[int, ...]
    can_fuse: bool


Work = Map | Compute
Step = Pass | Compute


def steps_of(plan: Plan, fuse: bool, guarded: bool = False) -> list[Step]:
    """The steps in order. Guarded ones read every input before they write any output, so any overlap is safe."""
    work = without_widening_casts(_without_unused(plan.work), fuse)
    if guarded:
        work = _with_write_backs_last(work)
    elif not plan.is_data_dependent:
        work = _built_in_outs(work, fuse)
    steps = [_as_pass(node) if isinstance(node, Map) else node for node in work]
    steps = _fused(steps, fuse, guarded)
    if plan.out_is_self and not guarded:
        steps = [step for step in steps if not _copies_self_onto_itself(step, plan)]
    return _covering_all_launches(steps, len(plan.launches))


def updated_inputs(plan: Plan) -> list[tuple[str, Buffer]]:
    """The inputs that the plan also writes, such as BatchNorm's running statistics."""
    written = {x.buffer for node in plan.work for x in node.outputs}
    return [(name, buffer) for name, buffer in plan.inputs if buffer in written]


def is_same_place(read: Value, written: Value) -> bool:
    """Whether each element would be read from where it is written, if the two buffers were the same memory."""
    read = read.expand(written.shape)
    written = written.expand(written.shape)
    return (read.strides, read.offset, read.nbytes) == (written.strides, written.offset, written.nbytes)


def _is_check(node: Work) -> bool:
    return not node.outputs


def _is_write_back(node: Work | Step) -> bool:
    return any(not x.is_intermediate for x in node.outputs)


def _is_whole_intermediate(x: Value) -> bool:
    return x.is_intermediate and x.nbytes == x.buffer.spec.nbytes


def _without_unused(work: Sequence[Work]) -> list[Work]:
    """Drop the work whose result nothing reads."""
    needed: set[Buffer] = set()
    kept = []
    for node in reversed(work):
        is_read = any(x.buffer in needed for x in node.outputs)
        if is_read or _is_check(node) or _is_write_back(node):
            needed.update(x.buffer for x in (*node.inputs, *node.outputs))
            kept.append(node)
    kept.reverse()
    return kept


def _with_write_backs_last(work: Sequence[Work]) -> list[Work]:
    """Put the write-backs after all else. One that reads an argument reads an earlier copy of it instead."""
    early = [node for node in work if not _is_write_back(node)]
    write_backs = []
    for node in filter(_is_write_back, work):
        (source,) = node.inputs
        if not source.is_intermediate:
            saved = Value.of(Buffer(TensorSpec(source.shape, source.dtype)))
            early.append(Map("copy", (source,), (saved,), core=None, launches=()))
            node = replace(node, inputs=(saved,))
        write_backs.append(node)
    return early + write_backs


def _built_in_outs(work: Sequence[Work], fuse: bool) -> list[Work]:
    """Let a result be built in a contiguous out itself, unless a later check could still refuse the call."""
    last_check = max((position for position, node in enumerate(work) if _is_check(node)), default=0)
    written_before_check = {x.buffer for node in work[:last_check] for x in node.outputs}
    out_for: dict[Buffer, Buffer] = {}
    kept = []
    for node in work:
        may_be_dropped = fuse or not node.launches  # unfused, each launch runs by itself
        if _is_write_back(node) and may_be_dropped:
            (result,) = node.inputs
            (out,) = node.outputs
            is_free = result.buffer not in out_for and result.buffer not in written_before_check
            has_same_layout = _is_whole_intermediate(result) and result.is_contiguous and out.is_contiguous
            if is_free and has_same_layout:
                out_for[result.buffer] = out.buffer
                continue
        kept.append(node)
    return [_with_buffers_replaced(node, out_for) for node in kept]


def _with_buffers_replaced(node: Work, replacements: Mapping[Buffer, Buffer]) -> Work:
    def moved(x: Value) -> Value:
        return replace(x, buffer=replacements[x.buffer]) if x.buffer in replacements else x

    inputs = tuple(map(moved, node.inputs))
    outputs = tuple(map(moved, node.outputs))
    return replace(node, inputs=inputs, outputs=outputs)  # type: ignore[arg-type]


def _as_pass(node: Map) -> Pass:
    (target,) = node.outputs
    formula = Formula(node.function, target.dtype, arguments=tuple(range(len(node.inputs))))
    can_fuse = node.core != "AiCpu" or node.function == "copy"  # a copy gives the same bits on either core
    return Pass(formula, node.inputs, node.outputs, node.core, node.launches, can_fuse)


class _Uses:
    """The positions of the steps that read and that write each buffer."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self.readers: dict[Buffer, set[int]] = defaultdict(set)
        self.writers: dict[Buffer, list[int]] = defaultdict(list)
        for position, step in enumerate(steps):
            for x in step.inputs:
                self.readers[x.buffer].add(position)
            for x in step.outputs:
                self.writers[x.buffer].append(position)

    def private_writer(self, x: Value, reader: int) -> int | None:
        """The one step that writes x, if it is an intermediate that no step but `reader` reads."""
        writers = self.writers[x.buffer]
        if _is_whole_intermediate(x) and len(writers) == 1 and self.readers[x.buffer] == {reader}:
            return writers[0]
        return None

    def is_any_written(self, values: Sequence[Value], after: int, through: int) -> bool:
        return any(after < writer <= through for x in values for writer in self.writers[x.buffer])


def _fused(steps: Sequence[Step], fuse: bool, guarded: bool) -> list[Step]:
    """Move each pass into the one pass that reads its result, where that is allowed."""
    steps = list(steps)
    uses = _Uses(steps)
    absorbed = set()
    for position, consumer in enumerate(steps):
        if not isinstance(consumer, Pass) or (guarded and _is_write_back(consumer)):
            continue
        for x in dict.fromkeys(consumer.inputs):
            source = uses.private_writer(x, reader=position)
            if source is None:
                continue
            producer = steps[source]
            if not isinstance(producer, Pass) or not _can_join(producer, consumer, fuse):
                continue
            # Joined, the producer would read its inputs later, so they must not have changed by then.
            if uses.is_any_written(producer.inputs, after=source, through=position):
                continue
            consumer = _joined(producer, consumer)
            absorbed.add(source)
        steps[position] = consumer
    return [step for position, step in enumerate(steps) if position not in absorbed]


def _can_join(producer: Pass, consumer: Pass, fuse: bool) -> bool:
    (result,) = producer.outputs
    is_read_as_written = all(x == result for x in consumer.inputs if x.buffer is result.buffer)
    has_room = len(producer.inputs) + len(consumer.inputs) <= MAX_PASS_INPUTS
    is_no_launch = producer.core is None
    is_allowed = is_no_launch or (fuse and producer.can_fuse and consumer.can_fuse)
    return is_read_as_written and has_room and is_allowed


def _joined(producer: Pass, consumer: Pass) -> Pass:
    """The consumer, with the producer's formula in the place of its result."""
    (result,) = producer.outputs
    other_inputs = [x for x in consumer.inputs if x != result]
    inputs = tuple(dict.fromkeys([*producer.inputs, *other_inputs]))
    inner = _substituted(producer.formula, [inputs.index(x) for x in producer.inputs])
    formula = _substituted(consumer.formula, [inner if x == result else inputs.index(x) for x in consumer.inputs])
    core = producer.core or consumer.core
    if consumer.core == "AiCore":
        core = "AiCore"
    launches = producer.launches + consumer.launches
    return Pass(formula, inputs, consumer.outputs, core, launches, producer.can_fuse and consumer.can_fuse)


def _substituted(formula: Formula, replacements: Sequence[Formula | int]) -> Formula:
    """The formula with `replacements[n]` wherever it read input n."""
    arguments = tuple(
        replacements[argument] if isinstance(argument, int) else _substituted(argument, replacements)
        for argument in formula.arguments
    )
    return formula._replace(arguments=arguments)


def _is_plain_copy(formula: Formula | int, dtype: str) -> bool:
    if isinstance(formula, int):
        return True
    return formula.function == "copy" and formula.dtype == dtype and _is_plain_copy(formula.arguments[0], dtype)


def _copies_self_onto_itself(step: Step, plan: Plan) -> bool:
    """For an in-place call, whose first output is its first argument."""
    if not isinstance(step, Pass):
        return False
    source = step.inputs[0]
    (target,) = step.outputs
    is_from_self_to_out = source.buffer.slot == SELF_SLOT and target.buffer is plan.outputs[0]
    return is_from_self_to_out and is_same_place(source, target) and _is_plain_copy(step.formula, source.dtype)


def _covering_all_launches(steps: list[Step], launch_count: int) -> list[Step]:
    """Give each launch whose own work was dropped to the step of the next launch, or else to the last step."""
    if not steps:
        return steps
    step_of = {launch: position for position, step in enumerate(steps) for launch in step.launches}
    covered: list[list[int]] = [[] for _ in steps]
    position = len(steps) - 1
    for launch in reversed(range(launch_count)):
        position = step_of.get(launch, position)
        covered[position].append(launch)
    return [replace(step, launches=tuple(sorted(launches))) for step, launches in zip(steps, covered, strict=True)]
