"""Colours, and the figure that every plot starts from."""

import base64
import io
import textwrap
from typing import Any

from matplotlib.figure import Figure

BLUE, ORANGE, GREY, INK = "#0072B2", "#D55E00", "#9A9A9A", "#333333"
#: In the order of ``ROLES``.
ROLE_COLOURS = (BLUE, ORANGE, GREY)
ROLE_LABELS = ("Training", "Test", "Excluded")
ZONE_COLOUR, ZONE_EDGE = "#F5E3B5", "#B8860B"
MOST_IN_LEGEND = 12


class Sheet(Figure):
    """A figure that shows in a notebook without pyplot, so nothing is left open."""

    def __init__(self, width: float, height: float, title: str = "") -> None:
        super().__init__(figsize=(width, height), layout="constrained")
        if title:
            lines = (textwrap.fill(line, int(12 * width)) for line in title.split("\n"))
            self.suptitle("\n".join(lines), fontsize=10, parse_math=False)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=110)
        return image.getvalue()

    def data_url(self) -> str:
        return "data:image/png;base64," + base64.b64encode(self._repr_png_()).decode()


def tidy(axes: Any, x_label: str = "", y_label: str = "") -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=8)
    axes.set_xlabel(x_label, fontsize=9, parse_math=False)
    axes.set_ylabel(y_label, fontsize=9, parse_math=False)
