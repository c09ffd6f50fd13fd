"""Self-contained HTML pages."""

import html
from dataclasses import dataclass
from importlib import resources
from typing import Any

import pandas as pd

from spatialcv._common import import_extra, readable

MOST_TABLE_ROWS = 300


@dataclass(frozen=True, repr=False)
class Page:
    """A whole HTML document. In a notebook it shows in a frame of its own."""

    html: str

    @classmethod
    def render(cls, template: str, **values: Any) -> "Page":
        jinja2 = import_extra("jinja2", "html")
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("spatialcv.viz"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
        )
        environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
        environment.filters["table"] = table_html
        environment.globals["script"] = lambda name: import_extra("markupsafe", "html").Markup(
            resources.files("spatialcv.viz").joinpath(f"templates/{name}.js").read_text("utf-8")
        )
        return cls(environment.get_template(template).render(**values))

    def _repr_html_(self) -> str:
        style = "width:100%;height:860px;border:0"
        return f'<iframe srcdoc="{html.escape(self.html)}" style="{style}"></iframe>'

    def __repr__(self) -> str:
        return f"<Page of {len(self.html) / 1e6:.1f} MB>"


def table_html(table: pd.DataFrame) -> str:
    """A table with its text escaped, and its numbers as a person would write them."""
    note = ""
    if len(table) > MOST_TABLE_ROWS:
        note = f"<p>The first {MOST_TABLE_ROWS} of {len(table):,} rows.</p>"
    shown = table.head(MOST_TABLE_ROWS).rename(columns=lambda name: str(name).replace("_", " "))
    return readable(shown).to_html(index=False, border=0) + note
