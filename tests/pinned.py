"""Which dtypes and calls a chip takes, read from files and not from the code under test."""

import functools
from pathlib import Path

from test_golden import CHIP_GROUPS, CHIPS, DTYPE_GROUPS, FOLDER, SHORT_NAMES, read_golden

REFUSALS = Path(__file__).parent / "references" / "refusals.txt"


def expand(text, groups):
    return [name for word in text.split() for name in groups.get(word, word).split()]


def parse_cases(text):
    """Pairs of an architecture and a dtype, from the likes of `910 950: i8 floats; 310p`."""
    cases = set()
    for part in text.split(";"):
        chips, _, listed = part.partition(":")
        names = expand(listed, DTYPE_GROUPS)
        chosen = [dtype for dtype, short in SHORT_NAMES.items() if short in names or not names]
        cases |= {(f"ascend{chip}", dtype) for chip in expand(chips, CHIP_GROUPS) for dtype in chosen}
    return cases


def parse_supported(answer_lines):
    remaining, supported = parse_cases(" ".join(CHIPS)), set()
    for line in answer_lines:
        answer, text = line.strip().split(" <- ")
        cases = remaining if text == "else" else parse_cases(text)
        remaining = remaining - cases
        if answer != "no":
            supported |= cases
    return supported


@functools.cache
def supported_cases():
    by_op = {}
    for question, lines in read_golden(FOLDER / "supported_dtypes.txt"):
        shared, *exceptions = "\n".join(lines).split("\n  but ")
        by_op |= dict.fromkeys(question.split(), parse_supported(shared.splitlines()))
        for exception in exceptions:
            heading, *own = exception.splitlines()
            by_op[heading.removesuffix(":")] = parse_supported(own)
    return by_op


def dtypes(op, arch):
    assert op in supported_cases(), f"add {op} to tests/golden/supported_dtypes.txt, as the README there says"
    return [dtype for dtype in SHORT_NAMES if (arch, dtype) in supported_cases()[op]]


@functools.cache
def refused_cases():
    pairs = [line.split(" <- ") for line in REFUSALS.read_text().splitlines() if " <- " in line]
    return {call: parse_cases(text) for call, text in pairs}


def is_refused(call, arch, dtype):
    return (arch, dtype) in refused_cases().get(call, ())
