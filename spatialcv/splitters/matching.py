"""Folds whose test rows are as far from training as the map's cells are from the samples."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from spatialcv._common import Array, Seed, arg, in_python, random_stream
from spatialcv.covariates.areas import prediction_points
from spatialcv.folds import knndm
from spatialcv.folds.assignment import balance, require_units
from spatialcv.folds.exclusions import Radii
from spatialcv.folds.nndm import matching_radii
from spatialcv.folds.plan import Plan
from spatialcv.folds.testsets import EachRow, Partition, Partitions
from spatialcv.geo.lengths import resolve_ground_length
from spatialcv.geo.space import Space
from spatialcv.geo.tilings.blocks import Blocks, flatten
from spatialcv.geo.tilings.regions import Voronoi
from spatialcv.rows.samples import Samples
from spatialcv.splitters.spatial import SpatialSplitter
from spatialcv.typing import Area

MAX_NNDM_ROWS = 30_000
_MOST_SCATTERED = 200_000  # locations; with more, plain random folds are as even


@dataclass(eq=False, repr=False)
class MatchingSplitter(SpatialSplitter):
    """A splitter that knows where the model will predict."""

    _: KW_ONLY
    prediction_area: Area


@dataclass(eq=False, repr=False)
class NNDM(MatchingSplitter):
    """Leave-one-out that drops just enough neighbours to match the prediction distances.

    The folds equal those of CAST's ``nndm``. It takes one fit per row; for more than a few
    thousand rows, use ``KNNDM``.

    Args:
        coordinates: Geometry, an (n, 2) array or two column names. By default, X's geometry.
        groups: Labels or a column name. No group is on both sides of a split.
        crs: The CRS of plain coordinates, such as ``"EPSG:4326"``.
        units: The unit of plain coordinates that have no CRS, such as ``"km"``.
        prediction_area: Points, polygons, or the paths of rasters.
        phi: Match distances only up to this one, such as the range of the autocorrelation.
        min_train: Stop dropping a row's neighbours once this share of the rows is left.

    Raises:
        ValueError: When splitting, beyond 30,000 rows.

    References:
        Milà et al. (2022), doi:10.1111/2041-210X.13851.

    Examples:
        >>> from spatialcv import datasets
        >>> plots, cells = datasets.simulate_landscape()
        >>> folds = NNDM(prediction_area=cells).make_folds(plots)
        >>> len(folds), bool(folds.summary()["n_excluded"].any())
        (300, True)
    """

    _: KW_ONLY
    phi: str | float | None = None
    min_train: float = 0.5

    def plan(self, samples: Samples) -> Plan:
        if not 0 <= self.min_train < 1:
            raise ValueError(f"min_train must be a share from 0 up to 1; got {self.min_train!r}.")
        if samples.n > MAX_NNDM_ROWS:
            raise ValueError(
                f"NNDM takes up to {MAX_NNDM_ROWS:,} rows; got {samples.n:,}. Use KNNDM."
            )
        require_units(samples.n, 2, "row")
        locations = samples.need("coordinates", self)
        rows, targets = locations.ground, prediction_points(self.prediction_area, samples)
        phi = np.inf
        if self.phi not in (None, "max"):
            phi = resolve_ground_length("phi", self.phi, locations).value
        if rows.shapes is None and rows.surface == targets.ground.surface:
            # In chords, as `separations` has them.
            predicted = rows.collapsed[0].tree.query(targets.ground.embedded)[0]
            phi = rows.surface.chord(phi)
        else:
            predicted = locations.to_nearest(targets)
        groups = samples.groups if samples.groups is not None and samples.groups.ndim == 1 else None
        radii = matching_radii(rows, predicted, phi, self.min_train, groups)
        return Plan(EachRow(samples.n), (Radii(radii),))


@dataclass(eq=False, repr=False)
class KNNDM(MatchingSplitter):
    """K folds of clusters, chosen so that test distances match the prediction distances.

    Where the samples already cover the prediction area, locations go to folds at random.
    Rows at one location always stay together.

    Args:
        n_splits: The number of folds.
        coordinates: Geometry, an (n, 2) array or two column names. By default, X's geometry.
        groups: Labels or a column name. No group is on both sides of a split.
        crs: The CRS of plain coordinates, such as ``"EPSG:4326"``.
        units: The unit of plain coordinates that have no CRS, such as ``"km"``.
        prediction_area: Points, polygons, or the paths of rasters.
        max_fold_share: The largest share of the rows that one fold may test.
        n_repeats: Use this many of the best partitions, which steadies the score.
        distance_scale: Aim for this multiple of the prediction distances. Each fold trains on fewer
            rows than the final model, so an exact match errs on the pessimistic side.
        random_state: The seed.

    Raises:
        ValueError: When splitting, if no clustering keeps within ``max_fold_share``.

    References:
        Linnenbrink et al. (2024), doi:10.5194/gmd-17-5897-2024.

    Examples:
        >>> from spatialcv import datasets, distance_report
        >>> plots, cells = datasets.simulate_landscape()
        >>> distance_report(KNNDM(prediction_area=cells), plots, prediction_area=cells).verdict
        'matched'
    """

    n_splits: int = 5
    _: KW_ONLY
    max_fold_share: float = 0.5
    n_repeats: int = 1
    distance_scale: float = 1.0
    random_state: Seed = 0

    def plan(self, samples: Samples) -> Plan:
        k, share = self.n_splits, self.max_fold_share
        if not 1 / k <= share <= 1:
            raise ValueError(f"max_fold_share must be from 1/n_splits to 1; got {share!r}.")
        if not self.distance_scale > 0:
            raise ValueError(f"distance_scale must be above 0; got {self.distance_scale!r}.")
        locations = samples.need("coordinates", self)
        targets = prediction_points(self.prediction_area, samples)
        sites, site = locations.ground.sites
        require_units(len(sites), k, "distinct location")
        atom = knndm.atoms_of_sites(site, samples.groups, k, share)
        predicted = locations.to_nearest(targets, as_points=sites.shapes is None)
        rng = random_stream(self.random_state)
        if not knndm.is_clustered(sites, predicted):
            return self._at_random(sites, site, atom, rng)

        flat, lay_on = flatten(sites)
        found = knndm.search(
            sites,
            flat.embedded,
            np.bincount(site),
            atom,
            predicted * self.distance_scale,
            k,
            share,
            self.n_repeats,
            rng,
        )
        if not found:
            raise ValueError(
                f"No clustering gives {k} folds with at most {share:.0%} of the rows in each. "
                f"Raise {in_python('max_fold_share or ')}{arg('n_splits')}."
            )
        repeats = []
        for repeat in range(self.n_repeats):
            best = found[repeat % len(found)]
            cluster = best.cluster_of_atom[atom]
            tiling = lay_on(Voronoi.around_sites(flat, cluster))
            blocks = Blocks(tiling, np.arange(len(best.fold_of_cluster)), on_ground=True)
            repeats.append(Partition(cluster[site], best.fold_of_cluster, blocks))
        w = locations.describe(float(np.mean([best.w for best in found])))
        return Plan(
            Partitions(tuple(repeats), k, "block"), notes={"distance mismatch W": f"about {w}"}
        )

    def _at_random(
        self, sites: Space, site: Array, atom: Array, rng: np.random.RandomState
    ) -> Plan:
        k, unit, repeats = self.n_splits, atom[site], []
        rows = np.bincount(unit)
        # Joined sites have no one position, and a large unit leaves no choice of fold.
        free = len(rows) == len(sites) <= _MOST_SCATTERED and rows.max() * k**2 <= len(unit)
        for _ in range(self.n_repeats):
            fold = knndm.scatter(sites, rows, k, rng) if free else balance(rows, k, rng)
            repeats.append(Partition(unit, fold))
        notes = {"at random": "because the samples already cover the prediction area"}
        return Plan(Partitions(tuple(repeats), k, "location"), notes=notes)
