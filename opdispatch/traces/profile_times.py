"""The times in a profiler's CSV."""

import re
from decimal import Decimal

from opdispatch.traces.spellings import MISSING, START

MOST_NANOSECONDS = (1 << 63) - 1
# A spreadsheet keeps 15 digits of a number, and a start time has 19.
FIFTEEN_DIGITS = 10**14
SIXTEEN_DIGITS = 10**15

_NUMBER = re.compile(r"\d{1,18}(?:(?P<mark>[.,])\d{1,18})?(?P<exponent>[eE][+-]?[01]?\d)?", re.ASCII)
_AS_PROFILED = re.compile(r"[1-8]?\d{1,15}\.\d{1,3}", re.ASCII)  # and never too large


class Times:
    """Reads times, and notices what a spreadsheet has done to them."""

    def __init__(self, delimiter: str) -> None:
        self.delimiter = delimiter
        self.decimal_marks: set[str] = set()
        self.rounded_start: str | None = None
        self.zero_filled_starts = 0  # those with only zeros past their 15th digit

    def nanoseconds(self, cell: str, column: str) -> int | None:
        if _AS_PROFILED.fullmatch(cell) and "," not in self.decimal_marks:
            return self._as_profiled(cell, column)
        return self._of_any_form(cell, column)

    def _as_profiled(self, cell: str, column: str) -> int:
        """What `_of_any_form` gives, several times as fast."""
        whole, _, fraction = cell.partition(".")
        nanoseconds = int(whole + fraction.ljust(3, "0"))
        if column != START:
            self.decimal_marks.add(".")
        elif nanoseconds % 10_000 == 0 and nanoseconds > SIXTEEN_DIGITS * 1000:
            self.zero_filled_starts += 1
        return nanoseconds

    def _of_any_form(self, cell: str, column: str) -> int | None:
        if cell in (MISSING, ""):
            return None
        number = _NUMBER.fullmatch(cell)
        if number and number["mark"] and column != START:
            self.decimal_marks.add(number["mark"])
        if not number or number["mark"] == self.delimiter or len(self.decimal_marks) > 1:
            raise ValueError(f"{column} is {cell!r:.40}, not a number with one decimal mark and no thousands separator")
        microseconds = Decimal(cell.replace(",", "."))
        if column == START and microseconds > FIFTEEN_DIGITS:
            if number["exponent"] or not number["mark"]:
                self.rounded_start = cell
            if microseconds > SIXTEEN_DIGITS and microseconds % 10 == 0:
                self.zero_filled_starts += 1
        nanoseconds = round(microseconds * 1000)
        if nanoseconds > MOST_NANOSECONDS:
            raise ValueError(f"{column} is {cell}, which is too large")
        return nanoseconds
