"""Where the maps of a figure of folds go: a large one of all, and a small one of each fold.

Lengths are in inches. matplotlib's own layout leaves gaps and overlaps around maps.
"""

from dataclasses import dataclass
from typing import Self

from matplotlib.axes import Axes

from spatialcv.viz.style import Sheet

_LINE, _SMALL_LINE = 0.17, 0.135  # of text
_LEFT, _RIGHT, _GAP = 0.55, 0.12, 0.12
_TALLEST = 6.2
_WIDE_TITLE = 1.9  # a panel this wide has room for its counts on two lines


@dataclass(frozen=True)
class Layout:
    #: A map's height over its width.
    shape: float
    width: float
    #: The width of the large map, and of each small one and its column.
    overview: float
    panel: float
    column: float
    n_columns: int
    is_beside: bool

    @classmethod
    def of(cls, shape: float, n_panels: int, width: float) -> Self:
        is_beside, room = shape > 0.75 and n_panels > 0, width - _LEFT - _RIGHT
        overview = min((0.54 if is_beside else 1) * room, _TALLEST / shape)
        n_columns = (2 if n_panels <= 4 else 3) + (not is_beside and n_panels > 2)
        if not is_beside and n_panels in (5, 6, 9):
            n_columns = 3
        column = (room - is_beside * (max(overview, 3.5) + _GAP)) / n_columns
        panel = min(column - _GAP, 3 / shape)
        return cls(shape, width, overview, panel, column, n_columns, is_beside)

    @property
    def n_title_lines(self) -> int:
        return 2 if self.column >= _WIDE_TITLE else 3

    def apply(
        self,
        sheet: Sheet,
        overview: Axes,
        panels: list[Axes],
        diagram: tuple[Axes, float] | None,
        n_legend_lines: int,
    ) -> None:
        """Size the sheet to hold them all, beneath its title and above its legend."""
        top = 0.15 + _LINE * (sheet.get_suptitle().count("\n") + 1)
        share = max(self.overview, 3.5) if self.is_beside else self.width - _LEFT - _RIGHT
        height = self.overview * self.shape
        boxes = [(overview, _LEFT + (share - self.overview) / 2, top + 0.3, self.overview, height)]
        bottom = top + 0.6 + height + _SMALL_LINE * (overview.get_xlabel().count("\n") + 1)

        left, start = (_LEFT + share + _GAP, top) if self.is_beside else (_LEFT, bottom)
        heading, height = 0.17 + _SMALL_LINE * self.n_title_lines, self.panel * self.shape
        for place, axes in enumerate(panels):
            line, column = divmod(place, self.n_columns)
            x = left + self.column * (column + 0.5) - self.panel / 2
            y = start + heading + line * (heading + height)
            boxes.append((axes, x, y, self.panel, height))
            bottom = max(bottom, y + height)
        if diagram is not None:
            axes, height = diagram
            boxes.append((axes, _LEFT, bottom + 0.2, self.width - _LEFT - _RIGHT, height - 0.5))
            bottom += height + 0.15

        whole = bottom + 0.2 + _LINE * n_legend_lines
        sheet.set_size_inches(self.width, whole)
        sheet.texts[0].set(y=1 - 0.1 / whole)
        for axes, x, y, across, down in boxes:
            axes.set_position(
                (x / self.width, 1 - (y + down) / whole, across / self.width, down / whole)
            )
