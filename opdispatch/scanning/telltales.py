"""A cheap search that rules most files out before they are parsed."""

import functools
import re

from opdispatch.registry.porting import porting

TRANSFER = "transfer_to_npu"
_FROM_TORCH = re.compile(r"from torch\b[\w.]* +import *(\([^)]*|(?:.*\\\r?\n)*.*)")
_PARTS = ("cuda", "CUDA", "nccl", "NCCL", '"cu"', "'cu'", 'cud"', "cud'", "[5:]", "[5]", TRANSFER)


def _last_part(dotted: str) -> str:
    return dotted.rpartition(".")[2]


@functools.cache
def _functions() -> frozenset[str]:
    facts = porting()
    return frozenset(map(_last_part, [*facts.calls, *facts.methods, *facts.by_hand, *facts.cuda_by_default]))


@functools.cache
def _patterns() -> tuple[re.Pattern[str], ...]:
    """Each starts with plain text, which `re` finds quickly."""
    functions = "|".join(sorted(_functions()))
    packages = "|".join(name.partition(".")[0] for name in porting().packages)
    return (
        re.compile(rf"\.(?:{functions}) *\("),
        re.compile(rf"import [^\n]*\b(?:{packages})\b"),
        re.compile(rf"from +(?:{packages})\b"),
    )


def may_have_findings(text: str) -> bool:
    if any(part in text for part in _PARTS) or any(pattern.search(text) for pattern in _patterns()):
        return True
    return any(not _functions().isdisjoint(re.findall(r"\w+", names)) for names in _FROM_TORCH.findall(text))
