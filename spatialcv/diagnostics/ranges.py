"""How far the target's autocorrelation reaches."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from spatialcv._common import Array, check_count
from spatialcv._progress import shows_progress
from spatialcv.geo.lengths import resolve_ground_length
from spatialcv.geo.locations import Locations
from spatialcv.geo.points.variogram import VariogramFit, fit_variogram
from spatialcv.splitters.adapters import read_for
from spatialcv.typing import CRS, Column, Coordinates, Distance, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_BINS = 1000


@dataclass(frozen=True, repr=False)
class RangeEstimate(VariogramFit):
    """A variogram and the model fitted to it.

    Attributes:
        range: The practical range, in the units of the coordinates, or metres where distance
            is geodesic. NaN unless ``identified``.
        identified: Whether the variogram rises to a sill within the data; if not, see ``reason``.
        empirical: The bins: ``lower``, ``upper``, ``n_pairs``, ``mean_distance`` and ``gamma``.
        model: ``"spherical"``, ``"exponential"`` or ``"gaussian"``, with ``nugget`` and
            ``partial_sill``.

    Examples:
        >>> from spatialcv import datasets
        >>> plots, cells = datasets.simulate_landscape()
        >>> estimate_range(cells, "f0", model="exponential").model
        'exponential'
    """

    locations: Locations

    def plot(self) -> "Figure":
        """The empirical variogram, the model and the range."""
        from spatialcv.viz.charts import plot_variogram

        return plot_variogram(self)

    def __repr__(self) -> str:
        if not self.identified:
            return f"Range not identified: {self.reason}"
        return f"Range {self.locations.describe(self.range)} ({self.model} model)"


@shows_progress("Fitting the variogram")
def estimate_range(
    X: Table,
    y: Column,
    *,
    coordinates: Coordinates | None = None,
    bins: int | ArrayLike | None = None,
    cutoff: Distance | None = None,
    model: str | None = None,
    crs: CRS | None = None,
    units: str | None = None,
) -> RangeEstimate:
    """Fit a variogram, and find the distance at which correlation has faded.

    Rows that are farther apart than this tell little about each other, so it is a guide to the size
    of blocks and buffers. Rows at one location are averaged first. Beyond 3,000 locations, pairs
    are sampled.

    Args:
        X: The rows.
        y: The target or a model's residuals, or a column name.
        coordinates: Geometry, an (n, 2) array or two column names. By default, X's geometry.
        bins: The edges of the bins, or their number. By default 20.
        cutoff: The largest distance to consider. By default it adapts to the range.
        model: The model to fit. By default, the best of the three.
        crs: The CRS of plain coordinates, such as ``"EPSG:4326"``.
        units: The unit of plain coordinates that have no CRS, such as ``"km"``.

    Returns:
        The ``range``, whether it is ``identified``, the bins and ``plot()``.

    Raises:
        ValueError: If there are fewer than 10 distinct locations.

    References:
        Cressie (1993), Statistics for Spatial Data.

    Examples:
        >>> from spatialcv import datasets
        >>> plots, _ = datasets.simulate_landscape(range_km=20, sampling="random")
        >>> bool(10_000 < estimate_range(plots, "f0").range < 40_000)
        True
    """
    samples = read_for(None, X, y, coordinates=coordinates, crs=crs, units=units)
    locations = samples.need("coordinates", "estimate_range")
    edges = None if bins is None and cutoff is None else _edges(bins, cutoff, locations)
    fit = fit_variogram(locations.ground, samples.need("y", "estimate_range"), edges, model)
    return RangeEstimate(**{f.name: getattr(fit, f.name) for f in fields(fit)}, locations=locations)


def _edges(bins: Any, cutoff: Any, locations: Locations) -> Array:
    if np.ndim(bins) == 0:
        if bins is not None and check_count("bins", bins, 4) > MAX_BINS:
            raise ValueError(f"bins must be at most {MAX_BINS:,}; got {bins:,}.")
        reach = resolve_ground_length("cutoff", "50%" if cutoff is None else cutoff, locations)
        return np.linspace(0, reach.value, (bins or 20) + 1)
    edges = np.asarray(bins, dtype=float)
    if cutoff is not None or len(edges) < 2 or edges[0] < 0 or (np.diff(edges) <= 0).any():
        raise ValueError("bins as edges must rise from zero or more, and come without a cutoff.")
    return edges
