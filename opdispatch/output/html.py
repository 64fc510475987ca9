"""HTML templates, in which Jinja escapes every value, and tables for notebooks."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import jinja2
from markupsafe import Markup

from opdispatch.output.text import counted, printable, size_text

NOTEBOOK_ROWS = 200
TAB_AND_JOINERS = "\t\u200c\u200d"


def as_written(text: str) -> str:
    """With its spaces of every width, which a page can show. Control characters are spelled out."""
    if text.isprintable():
        return text
    return "".join(
        each if each in TAB_AND_JOINERS or unicodedata.category(each) == "Zs" else printable(each) for each in text
    )


def _lines(text: str) -> Markup:
    return Markup("\n").join(map(as_written, text.split("\n")))


def _code_spans(text: str) -> Markup:
    """What stands between backticks is set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(Markup.escape(as_written(text)))))


@functools.cache
def templates(package: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package, ""),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: as_written(value) if type(value) is str else value,
    )
    environment.filters.update(size=size_text, counted=counted, lines=_lines, code_spans=_code_spans)
    return environment


def notebook_table(caption: str, rows: Iterable[Sequence[Any]], notes: Iterable[str]) -> str:
    header, *body = rows
    template = templates("opdispatch.output").get_template("table.html")
    return template.render(caption=caption, header=header, rows=body, notes=notes)
