"""The page of a set of folds: a map, a diagram and a list of rows, in one offline file."""

from typing import Any

import numpy as np
import pandas as pd

from spatialcv._common import Array, first_rows, joint_codes, sample_positions
from spatialcv._progress import shows_progress
from spatialcv.folds.colours import fold_colours
from spatialcv.folds.reasons import explained_roles
from spatialcv.folds.result import Folds
from spatialcv.folds.tables import fold_table
from spatialcv.viz.diagram import Diagram, evenly_spaced
from spatialcv.viz.figure import is_spatial
from spatialcv.viz.packing import packed, packed_column
from spatialcv.viz.page import Page
from spatialcv.viz.scene import MOST_POINTS
from spatialcv.viz.style import MOST_IN_LEGEND, ROLE_COLOURS, ZONE_EDGE
from spatialcv.viz.tiles import Basemap, tile_source
from spatialcv.viz.webmap import map_data

MOST_ROWS = 2_000_000  # at about 8 bytes each, so that a browser still opens the page in seconds
_MOST_CHOICES = 1000  # a longer list is no use in a picker
_MOST_ROLES = 50_000_000  # folds to choose from, times rows
_MOST_COSTLY_CHOICES = 25  # when each needs a buffer around very many rows


@shows_progress("Drawing")
def explore(
    folds: Folds, outline: Any, rows: bool, basemap: Basemap, extra: pd.DataFrame | None
) -> Page:
    """``extra`` holds the user's columns, to show with each row."""
    plan, n, tiles = folds.plan, folds.samples.n, tile_source(basemap)
    summary = fold_table(plan, folds.samples, distances=False, dates=rows)
    offered = evenly_spaced(len(folds), _most_choices(folds))
    listed, remarks = sample_positions(n, MOST_ROWS) if rows else np.arange(0), []
    if len(offered) < len(folds):
        remarks.append(f"The picker offers {len(offered):,} of the {len(folds):,} folds.")
    if 0 < len(listed) < n:
        remarks.append(f"Rows are thinned: {len(listed):,} of {n:,} are shown.")

    on_map, diagram = None, None
    if _has_map(folds, rows):
        in_space = np.unique(plan.along_axes(np.array(offered))[0]).tolist()
        on_map, left_out = map_data(folds.spatial_axis, in_space, listed, outline, bool(tiles))
        remarks += left_out
    elif outline is not None or tiles:
        raise ValueError("outline and basemap are for maps, and these folds have none.")
    if plan.crossed or not is_spatial(folds):
        diagram = Diagram.of(folds, dates=rows)

    n_colours = plan.units.n_folds if plan.units else len(plan.space)
    data = {
        "crossed": plan.crossed,
        "nFolds": len(folds),
        "nRepeats": len(plan.units.repeats) if plan.units else 1,
        "foldColours": fold_colours(n_colours)
        if plan.blocks or n_colours <= MOST_IN_LEGEND
        else [],
        "roleColours": ROLE_COLOURS,
        "zoneColour": ZONE_EDGE,
        "folds": [_facts(line) for line in summary.iloc[offered].to_dict("records")],
        "rows": _row_data(folds, offered, listed, extra) if rows else None,
        "map": on_map,
        "tiles": tiles,
    }
    return Page.render(
        "map.html",
        title=folds.description,
        remarks=remarks,
        summary=summary,
        data=data,
        diagram=diagram and _diagram_data(diagram),
        tiles=tiles["origin"] if tiles else "",
    )


def _most_choices(folds: Folds) -> int:
    if folds.samples.n > MOST_POINTS and folds.plan.exclusions:
        return _MOST_COSTLY_CHOICES
    return min(_MOST_CHOICES, max(_MOST_ROLES // folds.samples.n, _MOST_COSTLY_CHOICES))


def _has_map(folds: Folds, rows: bool) -> bool:
    if folds.plan.tests.periods:  # over time, one place has every role at once
        return False
    return is_spatial(folds) or (rows and folds.samples.located().coordinates is not None)


def _facts(line: dict[str, Any]) -> dict[str, Any]:
    """One line of the summary."""
    fold = line["fold"]
    periods = [
        f"{verb} {_moment(line[f'{side}_start'])} to {_moment(line[f'{side}_end'])}."
        for side, verb in (("test", "Tests within"), ("train", "Trains on"))
        if f"{side}_start" in line
    ]
    return {
        "fold": fold,
        "inSpace": line.get("space_fold", fold),
        "inTime": line.get("time_fold", fold),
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
    """Rows that have the same role in every fold share a pattern, and few patterns occur."""
    plan, samples = folds.plan, folds.samples
    reasons: list[str] = []
    states = np.array([explained_roles(plan, samples, fold, reasons)[listed] for fold in offered])
    pattern = joint_codes(*states)
    columns = [] if extra is None else list(extra.iloc[listed].items())
    if plan.periods is not None and (times := samples.timestamps) is not None:
        columns.append(("time", pd.Series(times.shown(times.ticks[listed]))))
    complete = len(offered) == len(folds)
    return {
        "positions": packed(listed),
        "pattern": packed(pattern),
        "states": packed(states[:, first_rows(pattern)].ravel()),
        "reasons": reasons,
        # Both count from 1, as 0 is for a row that no fold tests.
        "foldInSpace": packed(plan.space.tests.first_fold(samples)[listed] + 1),
        "firstFold": None if complete else packed(plan.tests.first_fold(samples)[listed] + 1),
        "columns": [packed_column(name, values) for name, values in columns],
    }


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
