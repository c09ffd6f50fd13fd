"""Colours, and the figure that every plot starts from."""

import base64
import io
import textwrap
from typing import Any, Self

from matplotlib.figure import Figure

BLUE, ORANGE, GREY, INK = "#0072B2", "#D55E00", "#9A9A9A", "#333333"
#: In the order of ``ROLES``.
ROLE_COLOURS = (BLUE, ORANGE, GREY)
ROLE_LABELS = ("Training", "Test", "Excluded")
ZONE_COLOUR, ZONE_EDGE = "#F5E3B5", "#B8860B"
AREA_COLOUR, AREA_EDGE = "#E9E9E9", "#444444"
BLOCK_OPACITY = 0.85
#: In inches. At this width, the text of a figure can be read on a phone.
NARROW = 4.2


class Sheet(Figure):
    """A figure that shows in a notebook without pyplot, so nothing is left open."""

    def __init__(
        self, width: float, height: float, title: str = "", layout: Any = "constrained"
    ) -> None:
        super().__init__(figsize=(width, height), layout=layout)
        self._title = title
        self.resized(width, height)

    def resized(self, width: float, height: float) -> Self:
        self.set_size_inches(width, height)
        if self._title:
            lines = (textwrap.fill(line, int(12 * width)) for line in self._title.split("\n"))
            self.suptitle("\n".join(lines), fontsize=10, parse_math=False)
        return self

    def _repr_png_(self, dpi: int = 110) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=dpi, pil_kwargs={"compress_level": 3})
        return image.getvalue()

    def data_url(self) -> str:
        """For a page, whose figures are all narrow."""
        width, height = self.get_size_inches()
        if width > NARROW:
            self.resized(NARROW, min(height, max(height * NARROW / width, 3.2)))
        return "data:image/png;base64," + base64.b64encode(self._repr_png_(170)).decode()


def tidy(axes: Any, x_label: str = "", y_label: str = "") -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=8)
    axes.set_xlabel(x_label, fontsize=9, parse_math=False)
    axes.set_ylabel(y_label, fontsize=9, parse_math=False)
