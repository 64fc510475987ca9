"""What each call launches, against the answers in tests/golden. tests/golden/README.md explains their notation.

This uses the public interface alone, so that it holds whatever becomes of the modules behind it.
"""

import difflib
import os
import re
from collections import defaultdict
from pathlib import Path

import pytest

import opdispatch as od

FOLDER = Path(__file__).parent / "golden"
CHIPS = ("910", "310p", "310b", "910b", "950")
SHORT_NAMES = {
    "bool": "bool",
    "int8": "i8",
    "int16": "i16",
    "int32": "i32",
    "int64": "i64",
    "uint8": "u8",
    "uint16": "u16",
    "uint32": "u32",
    "uint64": "u64",
    "float16": "f16",
    "bfloat16": "bf16",
    "float32": "f32",
    "float64": "f64",
    "complex32": "c32",
    "complex64": "c64",
    "complex128": "c128",
    "float8_e4m3fn": "e4m3",
    "float8_e5m2": "e5m2",
    "hifloat8": "hif8",
}
DTYPE_GROUPS = {
    "ints": "i8 i16 i32 i64 u8",
    "wide": "u16 u32 u64",
    "floats": "f16 bf16 f32",
    "complex": "c64 c128",
    "f8": "e4m3 e5m2 hif8",
}
CHIP_GROUPS = {"all": "910 310p 310b 910b 950", "older": "910 310p 310b", "newer": "910b 950"}
WORDS = {"true": True, "false": False, "none": None}


# Reading a call


def split_list(text):
    """Split at the commas that no bracket encloses."""
    parts, depth = [""], 0
    for character in text:
        if character == "[":
            depth += 1
        elif character == "]":
            depth -= 1
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part for part in parts if part]


def parse_value(text):
    if text.startswith("["):
        return [parse_value(part) for part in split_list(text[1:-1])]
    if match := re.fullmatch(r"(\w+)(\[.*?\])(?:(\.T)|@(\[.*\]))?", text):
        dtype, shape, transposed, strides = match.groups()
        spec = od.TensorSpec(parse_value(shape), dtype, parse_value(strides) if strides else None)
        return od.TensorSpec(spec.shape[::-1], dtype, spec.strides[::-1]) if transposed else spec
    for number in (int, float, complex):
        try:
            return number(text)
        except ValueError:
            pass
    return WORDS.get(text, text)


def parse_call(call, dtype):
    """The op, its arguments and its keywords, with this dtype for T."""
    op, *words = re.sub(r"(?<![\w.])T\b", dtype, call).split()
    args, kwargs = [], {}
    for word in words:
        name, _, text = word.rpartition("=")
        if name:
            kwargs[name] = parse_value(text)
        else:
            args.append(parse_value(text))
    return op, args, kwargs


# Writing an answer


def describe_launch(launch, dtype):
    text = launch.kernel
    if launch.core != "AiCore":
        text += f"@{launch.core}"
    outputs = ["T" if spec.dtype == dtype else SHORT_NAMES[spec.dtype] for spec in launch.outputs]
    if outputs != ["T"]:
        text += ":" + ",".join(outputs)
    return f"({text})" if launch.hidden else text


def describe_outcome(outcome, op, dtype):
    if isinstance(outcome, od.DispatchError):
        return f"{'refused' if outcome.chip_refuses else 'error'} {outcome.status}"
    words = [describe_launch(launch, dtype) for launch in outcome.launches] or ["nothing"]
    words += sorted({f"as={launch.op}" for launch in outcome.launches if launch.op != op})
    words += sorted({f"api={launch.api}" for launch in outcome.launches if launch.api != "aclnn"})
    if outcome.caveats:
        words.append(f"caveats={len(outcome.caveats)}")
    return " ".join(words)


def describe_shapes(executor):
    def shapes(specs):
        return "".join(str(spec).removeprefix(spec.dtype) for spec in specs)

    return " ".join(f"{shapes(launch.inputs)}>{shapes(launch.outputs)}" for launch in executor.launches)


def abbreviate(names, groups):
    """The names, with a group's name in place of its members where all of them are there."""
    for group, text in groups.items():
        members = text.split()
        if set(members) <= set(names):
            names = [group if name in members else name for name in names]
    return " ".join(dict.fromkeys(names))


def describe_cases(cases, dtypes):
    """Pairs of a chip and a dtype, with the chips that have the same dtypes named together."""
    chips_by_dtypes = defaultdict(list)
    for chip in CHIPS:
        names = tuple(SHORT_NAMES[dtype] for dtype in dtypes if (chip, dtype) in cases)
        if names:
            chips_by_dtypes[names].append(chip)
    parts = []
    for names, chips in chips_by_dtypes.items():
        part = abbreviate(chips, CHIP_GROUPS)
        if len(names) < len(dtypes):
            part += ": " + abbreviate(names, DTYPE_GROUPS)
        parts.append(part)
    return "; ".join(parts)


def fold(answers, dtypes):
    """One line for each distinct answer. The one whose cases are longest to write comes last, without them."""
    cases = defaultdict(set)
    for case, answer in answers.items():
        cases[answer].add(case)
    described = {answer: describe_cases(cases[answer], dtypes) for answer in cases}
    last = max(described, key=lambda answer: len(described[answer]))
    lines = [f"  {answer} <- {text}" for answer, text in described.items() if answer != last]
    return [*lines, f"  {last} <- {'else' if lines else 'all'}"]


# Asking opdispatch


def outcomes_of(call, dtypes):
    """An Executor or a DispatchError, by chip and dtype."""
    outcomes = {}
    for dtype in dtypes:
        op, args, kwargs = parse_call(call, dtype)
        for chip in CHIPS:
            try:
                outcomes[chip, dtype] = od.prepare(op, *args, arch=f"ascend{chip}", **kwargs)
            except od.DispatchError as error:
                outcomes[chip, dtype] = error
    return outcomes


def size_lines(outcomes, dtypes):
    """The workspace on each chip and the shapes on one, for a dtype that launches something."""
    launched = {case: each for case, each in outcomes.items() if isinstance(each, od.Executor) and each.launches}
    for dtype in ("float16", "float32", *dtypes):
        chips = [chip for chip in CHIPS if (chip, dtype) in launched]
        if chips:
            chip = "910b" if "910b" in chips else chips[-1]
            sizes = [str(launched[each, dtype].workspace_size) if each in chips else "-" for each in CHIPS]
            workspace = sizes[0] if len(set(sizes)) == 1 else "/".join(sizes)
            return [f"  = {SHORT_NAMES[dtype]} ws {workspace}, {chip} {describe_shapes(launched[chip, dtype])}"]
    return []


def answer_call(question):
    call, _, listed = question.partition(" | ")
    dtypes = [dtype for dtype, short in SHORT_NAMES.items() if not listed or short in listed.split()]
    outcomes, op = outcomes_of(call, dtypes), call.split()[0]
    answers = {(chip, dtype): describe_outcome(outcome, op, dtype) for (chip, dtype), outcome in outcomes.items()}
    return fold(answers, dtypes) + size_lines(outcomes, dtypes)


def answer_supported_dtypes(op):
    answers = {}
    for chip in CHIPS:
        supported = od.supported_dtypes(op, f"ascend{chip}")
        answers |= {(chip, dtype): supported.get(dtype, "no") for dtype in SHORT_NAMES}
    return fold(answers, list(SHORT_NAMES))


def answer_ops(question):
    """Ops share a question while they share its answer. One that no longer does is shown apart."""
    first, *others = question.split()
    shared = answer_supported_dtypes(first)
    lines = list(shared)
    for op in others:
        if (own := answer_supported_dtypes(op)) != shared:
            lines += [f"  but {op}:", *own]
    return lines


def read_golden(path):
    """The file's questions, each with the lines of its answer."""
    blocks = []
    for line in path.read_text().splitlines():
        if line.startswith(" "):
            blocks[-1][1].append(line)
        else:
            blocks.append((line, []))
    return blocks


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.txt")), ids=lambda path: path.stem)
def test_answers_are_unchanged(path):
    answer = answer_ops if path.stem == "supported_dtypes" else answer_call
    rewritten, differences = [], []
    for question, pinned in read_golden(path):
        is_comment = not question or question.startswith("#")
        found = [] if is_comment else answer(question)
        rewritten += [question, *found]
        if found != pinned:
            differences += [question, *(line for line in difflib.ndiff(pinned, found) if not line.startswith("?"))]
    if os.environ.get("REWRITE_GOLDEN") == "1":
        path.write_text("\n".join(rewritten) + "\n")
    elif differences:
        pytest.fail("\n".join([f"{path.name}: - is pinned, + is found now", *differences]), pytrace=False)
