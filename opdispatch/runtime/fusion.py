"""From a plan's work to the steps that run: results go straight to `out`, and neighbouring maps become one pass."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from opdispatch.core.specs import Core, TensorSpec
from opdispatch.kernels.formulas import Formula
from opdispatch.planning.ir import Buffer, Compute, Map, Plan, Value

MAX_PASS_INPUTS = 24


@dataclass(frozen=True)
class Pass:
    """A formula over views, written to another in one sweep."""

    formula: Formula
    inputs: tuple[Value, ...]
    outputs: tuple[Value]
    core: Core | None
    launches: tuple[int, ...]
    can_fuse: bool


Step = Pass | Compute


def steps_of(plan: Plan, fuse: bool, guarded: bool = False) -> list[Step]:
    """The steps in order. Guarded ones read every input before they write any output, so any overlap is safe."""
    work = _without_dead(plan.work)
    if guarded:
        work = _staged(work)
    elif not plan.is_data_dependent:
        work = _forwarded(work, fuse)
    steps = _fused([_as_pass(node) if isinstance(node, Map) else node for node in work], fuse, guarded)
    if plan.out_is_self and not guarded:
        steps = [step for step in steps if not _copies_self(step, plan)]
    return _covering(steps, len(plan.launches))


def _without_dead(work: Sequence[Map | Compute]) -> list[Map | Compute]:
    needed: set[Buffer] = set()
    live = []
    for node in reversed(work):
        if not node.outputs or any(not x.is_intermediate or x.buffer in needed for x in node.outputs):
            needed.update(x.buffer for x in (*node.inputs, *node.outputs))
            live.append(node)
    return live[::-1]


def _is_write_back(node: Map | Step) -> bool:
    return any(not x.is_intermediate for x in node.outputs)


def updated_inputs(plan: Plan) -> list[tuple[str, Buffer]]:
    """The inputs that the plan also writes, such as BatchNorm's running statistics."""
    written = {x.buffer for node in plan.work for x in node.outputs}
    return [(name, buffer) for name, buffer in plan.inputs if buffer in written]


def _staged(work: Sequence[Map | Compute]) -> list[Map | Compute]:
    early: list[Map | Compute] = [node for node in work if not _is_write_back(node)]
    late: list[Map | Compute] = []
    for node in filter(_is_write_back, work):
        (source,) = node.inputs
        if not source.is_intermediate:
            staged = Value.of(Buffer(TensorSpec(source.shape, source.dtype)))
            early.append(Map("copy", (source,), (staged,), None, ()))
            node = replace(node, inputs=(staged,))
        late.append(node)
    return early + late


def _fills_buffer(x: Value) -> bool:
    return x.is_intermediate and x.nbytes == x.buffer.spec.nbytes


def _forwarded(work: Sequence[Map | Compute], fuse: bool) -> list[Map | Compute]:
    """Let a result be built in a contiguous out itself, unless a later check could still refuse the call."""
    last_check = max((position for position, node in enumerate(work) if not node.outputs), default=0)
    too_early = {x.buffer for node in work[:last_check] for x in node.outputs}
    homes: dict[Buffer, Buffer] = {}
    kept = []
    for node in work:
        if _is_write_back(node) and (fuse or not node.launches):
            (result,), (out,) = node.inputs, node.outputs
            is_free = result.buffer not in homes and result.buffer not in too_early
            if is_free and _fills_buffer(result) and result.is_contiguous and out.is_contiguous:
                homes[result.buffer] = out.buffer
                continue
        kept.append(node)

    def moved(values: Sequence[Value]) -> tuple[Value, ...]:
        return tuple(replace(x, buffer=homes[x.buffer]) if x.buffer in homes else x for x in values)

    return [replace(node, inputs=moved(node.inputs), outputs=moved(node.outputs)) for node in kept]  # type: ignore[arg-type]


def _as_pass(node: Map) -> Pass:
    formula = Formula(node.function, node.outputs[0].dtype, tuple(range(len(node.inputs))))
    can_fuse = node.core != "AiCpu" or node.function == "copy"
    return Pass(formula, node.inputs, node.outputs, node.core, node.launches, can_fuse)


def _substituted(formula: Formula | int, leaves: Sequence[Formula | int]) -> Formula | int:
    if isinstance(formula, int):
        return leaves[formula]
    return formula._replace(arguments=tuple(_substituted(argument, leaves) for argument in formula.arguments))


def _joined(producer: Pass, consumer: Pass) -> Pass:
    kept = [x for x in consumer.inputs if x != producer.outputs[0]]
    inputs = list(dict.fromkeys([*producer.inputs, *kept]))
    inner = _substituted(producer.formula, [inputs.index(x) for x in producer.inputs])
    formula = _substituted(consumer.formula, [inputs.index(x) if x in kept else inner for x in consumer.inputs])
    assert isinstance(formula, Formula)
    core = "AiCore" if "AiCore" in (producer.core, consumer.core) else producer.core or consumer.core
    launches = producer.launches + consumer.launches
    return Pass(formula, tuple(inputs), consumer.outputs, core, launches, producer.can_fuse and consumer.can_fuse)


def _fused(steps: list[Step], fuse: bool, guarded: bool) -> list[Step]:
    readers: dict[Buffer, set[int]] = defaultdict(set)
    writers: dict[Buffer, list[int]] = defaultdict(list)
    for position, step in enumerate(steps):
        for x in step.inputs:
            readers[x.buffer].add(position)
        for x in step.outputs:
            writers[x.buffer].append(position)
    absorbed = set()
    for position, consumer in enumerate(steps):
        if not isinstance(consumer, Pass) or (guarded and _is_write_back(consumer)):
            continue
        for x in dict.fromkeys(consumer.inputs):
            if not _fills_buffer(x) or len(writers[x.buffer]) != 1 or readers[x.buffer] != {position}:
                continue
            (source,) = writers[x.buffer]
            producer = steps[source]
            if not isinstance(producer, Pass) or {y for y in consumer.inputs if y.buffer is x.buffer} != {
                *producer.outputs
            }:
                continue
            is_undisturbed = not any(source < later <= position for y in producer.inputs for later in writers[y.buffer])
            is_wanted = producer.core is None or (fuse and producer.can_fuse and consumer.can_fuse)
            if is_undisturbed and is_wanted and len(producer.inputs) + len(consumer.inputs) <= MAX_PASS_INPUTS:
                steps[position] = consumer = _joined(producer, consumer)
                absorbed.add(source)
    return [step for position, step in enumerate(steps) if position not in absorbed]


def _is_same_place(read: Value, written: Value) -> bool:
    mine, theirs = read.expand(written.shape), written.expand(written.shape)
    return (mine.strides, mine.offset, mine.nbytes) == (theirs.strides, theirs.offset, theirs.nbytes)


def _is_plain_copy(formula: Formula | int, dtype: str) -> bool:
    if isinstance(formula, int):
        return True
    return formula.function == "copy" and formula.dtype == dtype and _is_plain_copy(formula.arguments[0], dtype)


def _copies_self(step: Step, plan: Plan) -> bool:
    if not isinstance(step, Pass) or step.outputs[0].buffer is not plan.outputs[0]:
        return False
    source = step.inputs[0]
    is_self = source.buffer.slot == 0 and _is_same_place(source, step.outputs[0])
    return is_self and _is_plain_copy(step.formula, source.dtype)


def _covering(steps: list[Step], count: int) -> list[Step]:
    """Give each launch whose own work was dropped to the step of the next launch, or else to the last step."""
    owners = {launch: position for position, step in enumerate(steps) for launch in step.launches}
    covered: list[list[int]] = [[] for _ in steps]
    owner = len(steps) - 1
    for launch in reversed(range(count) if steps else ()):
        owner = owners.get(launch, owner)
        covered[owner].append(launch)
    return [replace(step, launches=tuple(launches[::-1])) for step, launches in zip(steps, covered, strict=True)]


def may_be_out(steps: Sequence[Step], given: Buffer, out: Buffer) -> bool:
    """Whether these steps stay right when `out` is the very same view as an input."""
    is_written = False
    for step in steps:
        reads = [x for x in step.inputs if x.buffer is given]
        writes = [x for x in step.outputs if x.buffer is out]
        if reads and is_written:
            return False
        if reads and writes and not (isinstance(step, Pass) and all(_is_same_place(x, writes[0]) for x in reads)):
            return False
        is_written = is_written or bool(writes)
    return True
