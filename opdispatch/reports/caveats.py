"""What a run's verdict does not know, folded to one entry for each text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import get_args

from opdispatch.core.specs import Stake

MOST_KEPT = 100
MOST_OPS_NAMED = 3
_STAKES = get_args(Stake)
_LEADS: dict[Stake, str] = {
    "refusal": "could change a refusal",
    "core": "could change a core",
    "values": "could change values",
    "launches": "could change launches",
}


@dataclass
class Caveat:
    text: str
    stake: Stake = "launches"
    ops: list[str] = field(default_factory=list)  # the aclnn ops that it was said of
    # Distinct calls: a repeat with the same layouts and settings is not judged again. 0 if it is of the whole run.
    count: int = 1

    def __str__(self) -> str:
        from opdispatch.output.text import counted

        if not self.count:
            return f"{_LEADS[self.stake]}: {self.text}"
        ops = self.ops[:MOST_OPS_NAMED]
        if len(self.ops) > MOST_OPS_NAMED:
            ops.append(f"{len(self.ops) - MOST_OPS_NAMED} more")
        where = ", ".join([*ops, counted(self.count, "distinct call")])
        return f"{_LEADS[self.stake]}: {self.text} ({where})"


def folded(caveats: Iterable[Caveat]) -> list[Caveat]:
    """New entries, the weightiest first. Past the limit, the lightest are dropped."""
    by_text: dict[str, Caveat] = {}
    for caveat in caveats:
        total = by_text.setdefault(caveat.text, Caveat(caveat.text, caveat.stake, count=0))
        total.count += caveat.count
        if not set(caveat.ops).issubset(total.ops):
            total.ops = sorted({*total.ops, *caveat.ops})
    ordered = sorted(
        by_text.values(), key=lambda caveat: (_STAKES.index(caveat.stake), caveat.count > 0, -caveat.count)
    )
    return ordered[:MOST_KEPT]


def caveat_lines(caveats: Sequence[Caveat], most: int) -> Iterator[str]:
    """For a terminal. Those that could change only the launches are counted, and not spelled out."""
    shown = [caveat for caveat in caveats if caveat.stake != "launches"][:most]
    for caveat in shown:
        yield f"Not known, and {caveat}"
    if len(caveats) > len(shown):
        yield f"Lesser caveats: {len(caveats) - len(shown)}; --report and --html have them."
