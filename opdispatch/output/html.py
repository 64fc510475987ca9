"""HTML templates, in which Jinja escapes every value, and tables for notebooks."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import jinja2

from opdispatch.output.text import counted, printable, size_text

NOTEBOOK_ROWS = 200


@functools.cache
def templates(package: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package, ""),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters.update(size=size_text, counted=counted)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def notebook_table(caption: str, rows: Iterable[Sequence[Any]], notes: Iterable[str]) -> str:
    header, *body = rows
    template = templates("opdispatch.output").get_template("table.html")
    return template.render(caption=caption, header=header, rows=body, notes=notes)
