"""The causes, for a terminal."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from opdispatch.logs.causes import Cause
from opdispatch.logs.reading import Reading
from opdispatch.output.text import counted, plain


def _row(label: str, text: str) -> Text:
    return Text.assemble(plain(f"  {label}: ", "dim"), plain(text))


def _cause_lines(cause: Cause, is_first: bool) -> Iterator[Text]:
    if cause.is_warning:
        label = plain("warning: ", "bold yellow")
    else:
        label = plain("root cause: " if is_first else "another cause: ", "bold red")
    yield Text.assemble(label, plain(cause.message))
    if cause.file:
        place = f"{cause.file}:{cause.line}"
        yield _row("at", f"{place}: {cause.source}" if cause.source else place)
    if cause.quote:
        yield _row("log", cause.quote)
    yield _row("fix", cause.fix)
    if cause.count > 1:
        ranks = f", from {cause.ranks} ranks or workers" if cause.ranks > 1 else ""
        yield _row("seen", f"{counted(cause.count, 'time')}{ranks}")
    yield Text()


def lines(causes: Sequence[Cause], reading: Reading) -> Iterator[Text]:
    for index, cause in enumerate(causes):
        yield from _cause_lines(cause, is_first=index == 0)
    if all(cause.is_warning for cause in causes):
        yield plain("The log has no Ascend error of a form that we know.")
    if reading.set_aside:
        yield plain(f"Set aside, as only following from an error: {counted(reading.set_aside, 'message')}.", "dim")
    if reading.skimmed_repeats:
        yield plain(f"Skimmed, and not counted above: about {counted(reading.skimmed_repeats, 'repeat')}.", "dim")
    if not reading.is_complete:
        yield plain("The log has more distinct errors than are listed. Mend these first.", "yellow")
