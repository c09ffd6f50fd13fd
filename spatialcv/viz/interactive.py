"""The page of a set of folds: a map, a diagram and a list of rows, in one offline file."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from spatialcv._common import Array, first_rows, joint_codes, sample_positions
from spatialcv._progress import shows_progress
from spatialcv.folds.colours import N_DISTINCT, fold_colours
from spatialcv.folds.reasons import explained_roles
from spatialcv.folds.result import Folds
from spatialcv.folds.tables import fold_table
from spatialcv.viz.diagram import Diagram, evenly_spaced
from spatialcv.viz.figure import is_spatial
from spatialcv.viz.packing import packed, packed_column
from spatialcv.viz.page import Page
from spatialcv.viz.style import AREA_COLOUR, AREA_EDGE, BLOCK_OPACITY, ROLE_COLOURS, ZONE_EDGE
from spatialcv.viz.tiles import Basemap, tile_source
from spatialcv.viz.webmap import map_data

MOST_ROWS = 2_000_000  # at about 8 bytes each, so that a browser still opens the page in seconds
_MOST_CHOICES = 1000  # a longer list is no use in a picker
_MOST_ROLES = 300_000_000  # folds to choose from, times rows, which take seconds to work out
_FEWEST_CHOICES = 100


@shows_progress("Drawing")
def explore(
    folds: Folds, outline: Any, rows: bool, basemap: Basemap, extra: pd.DataFrame | None
) -> Page:
    """``extra`` holds the user's columns, to show with each row."""
    plan, n, tiles = folds.plan, folds.samples.n, tile_source(basemap)
    summary = fold_table(plan, folds.samples, distances=False, dates=rows)
    offered = evenly_spaced(
        len(folds), int(np.clip(_MOST_ROLES // n, _FEWEST_CHOICES, _MOST_CHOICES))
    )
    listed, remarks = sample_positions(n, MOST_ROWS) if rows else np.arange(0), []
    if 0 < len(listed) < n:
        remarks.append(f"Rows are thinned: {len(listed):,} of {n:,} are shown.")

    on_map, diagram = None, None
    if _has_map(folds, rows):
        in_space = np.unique(plan.along_axes(np.array(offered))[0]).tolist()
        on_map, left_out = map_data(folds.spatial_axis, in_space, listed, outline, bool(tiles))
        remarks += left_out
    elif (outline is not None and outline is not False) or tiles:
        raise ValueError("outline and basemap are for maps, and these folds have none.")
    if plan.crossed or not is_spatial(folds):
        diagram = Diagram.of(folds, dates=rows)

    n_colours = plan.units.n_folds if plan.units else len(plan.space)
    data = {
        "title": folds.description,
        "remarks": remarks,
        "crossed": plan.crossed,
        "hasBuffer": plan.buffer is not None and plan.buffer.value > 0,
        "nFolds": len(folds),
        "nRepeats": len(plan.units.repeats) if plan.units else 1,
        "foldColours": fold_colours(n_colours) if plan.blocks or n_colours <= N_DISTINCT else [],
        "nDistinct": N_DISTINCT,
        "blockOpacity": BLOCK_OPACITY,
        "areaColours": [AREA_COLOUR, AREA_EDGE],
        "roleColours": ROLE_COLOURS,
        "zoneColour": ZONE_EDGE,
        "folds": [_facts(folds, line) for line in summary.iloc[offered].to_dict("records")],
        "rows": _row_data(folds, offered, listed, extra) if rows else None,
        "map": on_map,
        "tiles": tiles,
    }
    if plan.periods is not None and plan.periods.first.shape[1] > 1:  # they are no one stretch
        summary = summary.drop(columns=["test_start", "test_end"], errors="ignore")
    return Page.render(
        "map.html",
        title=folds.description,
        remarks=remarks,
        summary=summary,
        data=data,
        diagram=diagram and _diagram_data(diagram),
        tiles=tiles["origin"] if tiles else "",
    )


def _has_map(folds: Folds, rows: bool) -> bool:
    if folds.plan.tests.periods:  # over time, one place has every role at once
        return False
    return is_spatial(folds) or (rows and folds.samples.located().coordinates is not None)


def _facts(folds: Folds, line: dict[str, Any]) -> dict[str, Any]:
    """One line of the summary."""
    fold = line["fold"]
    when, stretches = line.get("time_fold", fold), folds.plan.periods
    periods = []
    if "test_start" in line and stretches is not None:
        ends = map(folds.samples.timeline.shown, (stretches.first[when], stretches.last[when]))
        tested = [f"{_moment(first)} to {_moment(last)}" for first, last in zip(*ends, strict=True)]
        periods.append(f"Tests within {' and '.join(tested)}.")
    if "train_start" in line:
        periods.append(f"Trains on {_moment(line['train_start'])} to {_moment(line['train_end'])}.")
    return {
        "fold": fold,
        "inSpace": line.get("space_fold", fold),
        "inTime": when,
        "repeat": line.get("repeat", 0),
        "counts": [line["n_train"], line["n_test"], line["n_excluded"]],
        "periods": " ".join(periods),
    }


def _moment(value: Any) -> str:
    if isinstance(value, pd.Timestamp | np.datetime64):
        return str(pd.Timestamp(value).floor("s")).removesuffix(" 00:00:00")
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _row_data(
    folds: Folds, offered: list[int], listed: Array, extra: pd.DataFrame | None
) -> dict[str, Any]:
    plan, samples = folds.plan, folds.samples
    reasons: list[str] = []
    pattern, states = _patterns(
        explained_roles(plan, samples, fold, reasons)[listed] for fold in offered
    )
    columns = [] if extra is None else list(extra.iloc[listed].items())
    if plan.periods is not None and (times := samples.timestamps) is not None:
        columns.append(("time", pd.Series(times.shown(times.ticks[listed]))))
    complete = len(offered) == len(folds)
    return {
        "positions": packed(listed),
        "pattern": packed(pattern),
        "states": packed(states.ravel()),
        "reasons": reasons,
        # Both count from 1, as 0 is for a row that no fold tests.
        "foldInSpace": [packed(fold[listed] + 1) for fold in _folds_by_repeat(folds)],
        "firstFold": None if complete else packed(plan.tests.first_fold(samples)[listed] + 1),
        "columns": [packed_column(name, values) for name, values in columns],
    }


def _patterns(by_fold: Iterator[Array]) -> tuple[Array, Array]:
    """Each row's pattern, and each fold's role for each pattern.

    Rows with the same role in every fold share one, as all the rows of a station do.
    """
    roles = next(by_fold)
    pattern = joint_codes(roles)
    first = first_rows(pattern)
    states = [roles[first]]
    for roles in by_fold:
        if (roles[first][pattern] != roles).any():
            before, pattern = pattern, joint_codes(pattern * 256 + roles)
            first = first_rows(pattern)
            states = list(np.array(states)[:, before[first]])
        states.append(roles[first])
    return pattern, np.array(states)


def _folds_by_repeat(folds: Folds) -> list[Array]:
    """For each repeat, the first of its folds in space that tests each row, or -1."""
    units = folds.plan.units
    if units is None or units.repeats[0].unit.ndim > 1:
        return [folds.plan.space.tests.first_fold(folds.samples)]
    return [repeat.fold_of_row.astype(np.intp) for repeat in units.repeats]


def _diagram_data(diagram: Diagram) -> dict[str, Any]:
    """Its pieces in percentages of the width, and labels for both ends and the middle."""
    pieces = diagram.pieces
    start, end = pieces["left"].min(), pieces["right"].max()
    pieces = pieces.assign(
        x=100 * ((pieces["left"] - start) / (end - start)),
        width=100 * ((pieces["right"] - pieces["left"]) / (end - start)),
    )
    middle = start + (end - start) / 2
    if isinstance(middle, pd.Timestamp) and end - start > pd.Timedelta("10D"):
        middle = middle.normalize()
    return {
        "bars": [list(pieces[pieces["fold"] == fold].itertuples()) for fold in diagram.chosen],
        "ticks": [_moment(value) for value in (start, middle, end)],
        "x_label": diagram.x_label,
        "y_label": diagram.y_label,
    }
