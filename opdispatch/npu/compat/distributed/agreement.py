"""Whether the ranks came to a collective with calls that fit each other."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from opdispatch.npu.compat.distributed.calls import ByRank, Call, Part
from opdispatch.npu.mapping.calls import dtype_name
from opdispatch.reports.session import Note

MOST_RANKS_NAMED = 8


class Intent(NamedTuple):
    """What one rank means to do."""

    action: str  # ranks whose actions differ can exchange nothing
    dtypes: str
    sends: list[list[int]]  # elements, by part and by rank
    receives: list[list[int]]


def _elements(by_rank: ByRank) -> list[int]:
    return [0 if x is None else x.numel() for x in by_rank]


def intent_of(call: Call, parts: Sequence[Part], ranks: Sequence[int]) -> Intent:
    action = call.kind.name
    if len(parts) > 1:
        action += f" of {len(parts)} tensors"
    if call.reduce_op:
        action += f" with {call.reduce_op}"
    if call.peer is not None:
        action += f" rooted at rank {ranks[call.peer]}"
    dtypes = " and ".join(dict.fromkeys(dtype_name(x.dtype) for x in call.tensors))
    sends, receives = [_elements(part.sends) for part in parts], [_elements(part.receives) for part in parts]
    return Intent(action, dtypes, sends, receives)


def refusal(name: str, difference: str) -> Note:
    fix = "make the same call on every rank, with one dtype and sizes that fit"
    return Note("refused", f"the ranks disagree in {name}: {difference}", fix, code="ranks_disagree")


def _difference(values: Iterable[str], ranks: Sequence[int]) -> str | None:
    """Who has which value, if they are not all the same."""
    ranks_by_value = defaultdict(list)
    for rank, value in zip(ranks, values, strict=True):
        ranks_by_value[value].append(str(rank))
    if len(ranks_by_value) == 1:
        return None
    clauses = []
    for value, holders in ranks_by_value.items():
        named = ", ".join(holders[:MOST_RANKS_NAMED]) + (" and more" if len(holders) > MOST_RANKS_NAMED else "")
        clauses.append(f"rank {named} brings {value}" if len(holders) == 1 else f"ranks {named} bring {value}")
    return "; ".join(clauses)


def size_difference(sender: int, sent: int, receiver: int, expected: int) -> str:
    return f"rank {sender} sends {sent} elements, where rank {receiver} expects {expected}"


def _first_size_difference(intents: Sequence[Intent], ranks: Sequence[int]) -> str | None:
    for source, sender in enumerate(intents):
        for destination, receiver in enumerate(intents):
            for sends, receives in zip(sender.sends, receiver.receives, strict=True):
                if sends[destination] != receives[source]:
                    return size_difference(ranks[source], sends[destination], ranks[destination], receives[source])
    return None


def disagreement(name: str, intents: Sequence[Intent], ranks: Sequence[int]) -> Note | None:
    """`ranks` are the group's, as the whole job numbers them."""
    difference = _difference((intent.action for intent in intents), ranks)
    if difference is None:
        dtypes = _difference((intent.dtypes for intent in intents), ranks)
        difference = "; ".join(filter(None, [dtypes, _first_size_difference(intents, ranks)]))
    return refusal(name, difference) if difference else None
