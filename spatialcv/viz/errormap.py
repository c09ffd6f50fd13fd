"""The out-of-fold errors on the page's own map, where each place can be named."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex

from spatialcv._common import Array, number, sample_positions
from spatialcv.geo.locations import Locations
from spatialcv.viz.orientation import Orientation
from spatialcv.viz.packing import packed, packed_column
from spatialcv.viz.view import View, frame_around
from spatialcv.viz.webmap import Places, base_data

MOST_PLACES, N_WORST = 20_000, 10


def error_map(errors: pd.DataFrame, names: pd.DataFrame, rows: Locations, signed: bool) -> Any:
    """``errors`` has the places to draw, and ``names`` what to say of each."""
    shown, remarks = rows.take(errors["row"].to_numpy()), list[str]()
    view = View.of(shown)
    places = Places.of(shown, view, remarks)
    bounds = frame_around(places.extent)
    size, bias = errors["rmse"].to_numpy(), errors["bias"].to_numpy()
    edges = np.quantile(size, [0.2, 0.4, 0.6, 0.8, 0.95])
    layers = [_layer("Root mean square error", size, edges, "magma_r", (0.08, 0.9))]
    if signed:
        edges = np.quantile(np.abs(bias), [0.25, 0.6, 0.9])
        label = "Bias (predicted less observed)"
        layers.append(_layer(label, bias, np.r_[-edges[::-1], edges], "RdBu_r", (0.05, 0.95)))
    return {
        "map": base_data(places, Orientation(view, bounds, bounds))[0],
        "layers": layers,
        "columns": [packed_column(name, values) for name, values in names.items()],
        "remarks": remarks,
    }


def places_to_draw(errors: pd.DataFrame) -> tuple[pd.DataFrame, Array]:
    """An even sample of the places with the worst among them, and where those are in it."""
    size = errors["rmse"].to_numpy()
    worst = np.argpartition(-size, min(N_WORST, len(size) - 1))[:N_WORST]
    kept = np.union1d(sample_positions(len(size), MOST_PLACES), worst)
    return errors.iloc[kept], kept.searchsorted(worst[np.argsort(-size[worst], kind="stable")])


def _layer(name: str, values: Array, edges: Array, colours: str, span: Any) -> dict[str, Any]:
    """Classes of the values. The outer ones say how far they reach, so that none is cut off."""
    edges = np.unique([float(f"{edge:.2g}") for edge in edges])
    shades = colormaps[colours](np.linspace(span[0], span[1], len(edges) + 1))
    ends = np.r_[-np.inf, edges, np.inf].clip(values.min(), values.max())
    written = [number(float(f"{end:.3g}")) for end in ends]
    level = edges.searchsorted(values, "right")
    return {
        "name": name,
        "colours": [to_hex(shade) for shade in shades],
        "labels": [" to ".join(pair) for pair in pairwise(written)],
        "used": (np.bincount(level, minlength=len(shades)) > 0).tolist(),
        "level": packed(level),
    }
