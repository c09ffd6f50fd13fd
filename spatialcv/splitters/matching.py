"""Folds whose test rows are as far from training as the map's cells are from the samples."""

from collections.abc import Hashable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from spatialcv._common import Array, Seed, arg, check_choice, in_python, random_stream
from spatialcv.covariates.areas import read_area
from spatialcv.covariates.featurespace import FeatureSpace
from spatialcv.folds import knndm
from spatialcv.folds.assignment import balance, class_table, require_units
from spatialcv.folds.exclusions import Radii
from spatialcv.folds.layouts import AmongFeatures, Layout, OnTheGround
from spatialcv.folds.nndm import matching_radii
from spatialcv.folds.plan import Plan
from spatialcv.folds.testsets import Partition, Partitions, one_by_one
from spatialcv.geo.lengths import resolve_ground_length
from spatialcv.rows.samples import Samples
from spatialcv.splitters.spatial import SpatialSplitter
from spatialcv.typing import Area, Column

MAX_NNDM_ROWS = 30_000
_MOST_SCATTERED = 200_000  # locations; with more, plain random folds are as even


@dataclass(eq=False, repr=False)
class MatchingSplitter(SpatialSplitter):
    """A splitter that knows where the model will predict."""

    _: KW_ONLY
    prediction_area: Area
    background: Column | None = None


@dataclass(eq=False, repr=False)
class NNDM(MatchingSplitter):
    """Nearest neighbour distance matching, for leave-one-out.

    Each fold drops just enough neighbours from training that test rows are as far from training
    rows as the prediction area is from the samples.

    The folds equal those of CAST's ``nndm``. It takes one fit per row; for more than a few
    thousand rows, use ``KNNDM``.

    Args:
        coordinates: Geometry, an (n, 2) array or two column names. By default, X's geometry.
        groups: Labels or a column name. No group is on both sides of a split.
        crs: The CRS of plain coordinates, such as ``"EPSG:4326"``.
        units: The unit of plain coordinates that have no CRS, such as ``"km"``.
        prediction_area: Points, polygons, or the paths of rasters.
        background: Which rows are background and not absences, or a column name.
            Only the others are then tested, and distances are matched among them.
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
        presences = samples if samples.background is None else samples.take(samples.presences)
        if presences.n > MAX_NNDM_ROWS:
            raise ValueError(
                f"NNDM takes up to {MAX_NNDM_ROWS:,} rows; got {presences.n:,}. Use KNNDM."
            )
        require_units(presences.n, 2, "row" if presences is samples else "presence")
        locations = presences.need("coordinates", self)
        rows, (targets, area) = locations.ground, read_area(self.prediction_area, samples)
        phi = np.inf
        if self.phi not in (None, "max"):
            phi = resolve_ground_length("phi", self.phi, locations).value
        if rows.shapes is None and rows.surface == targets.ground.surface:
            # In chords, as `separations` has them.
            predicted = rows.collapsed[0].tree.query(targets.ground.embedded)[0]
            phi = rows.surface.chord(phi)
        else:
            predicted = locations.to_nearest(targets)
        groups = presences.groups
        groups = groups if groups is not None and groups.ndim == 1 else None
        radii = matching_radii(rows, predicted, phi, self.min_train, groups)
        return Plan(one_by_one(samples), (Radii(radii),), area=area)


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
        background: Which rows are background and not absences, or a column name.
            Distances are then matched among the others, and each fold gets both kinds if it can.
        max_fold_share: The largest share of the rows that one fold may test.
        n_repeats: Use this many of the best partitions, which steadies the score.
        distance_scale: Aim for this multiple of the prediction distances. Each fold trains on fewer
            rows than the final model, so an exact match errs on the pessimistic side.
        random_state: The seed.
        space: ``"features"`` matches the distances between standardised features, in place of those
            on the ground. The prediction area must then be a table or rasters that hold them.
        features: The columns for that. By default the model's within ``evaluate``, and otherwise
            all but geometry, the target and metadata.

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
    space: Literal["ground", "features"] = "ground"
    features: Sequence[Hashable] | None = None

    def needs(self) -> set[str]:
        return super().needs() | ({"X", "y"} if self.space == "features" else set())

    def check_parameters(self) -> None:
        super().check_parameters()
        if not 1 / self.n_splits <= self.max_fold_share <= 1:
            raise ValueError(
                f"max_fold_share must be from 1/n_splits to 1; got {self.max_fold_share!r}."
            )
        if not self.distance_scale > 0:
            raise ValueError(f"distance_scale must be above 0; got {self.distance_scale!r}.")
        check_choice("space", self.space, ("ground", "features"))
        if self.features is not None and self.space == "ground":
            raise ValueError(
                f"features is for {arg('space', 'features')}. Add that, or leave it out."
            )

    def for_features(self, features: Any) -> Self:
        is_open = self.space == "features" and self.features is None
        return self.changed(features=features) if is_open else self

    def own_area(self, samples: Samples) -> Any:
        if self.space == "ground":
            return super().own_area(samples)
        return FeatureSpace.read(samples, self.features, self.prediction_area).area

    def plan(self, samples: Samples) -> Plan:
        if self.space == "features":
            space = FeatureSpace.read(samples, self.features, self.prediction_area)
            return self._matched(samples, AmongFeatures.of(samples, space.points, space.targets))
        samples.need("coordinates", self)
        targets, area = read_area(self.prediction_area, samples)
        return replace(self._matched(samples, OnTheGround.of(samples, targets)), area=area)

    def _matched(self, samples: Samples, layout: Layout) -> Plan:
        k, share = self.n_splits, self.max_fold_share
        presences, noun = samples.presences, layout.noun
        require_units(
            layout.n_sites, k, f"distinct {noun}" + " of a presence" * (len(presences) < samples.n)
        )
        ties = None if layout.ties is None else layout.ties[presences]
        site = layout.site[presences]
        atom = knndm.atoms_of_sites(site, ties, k, share)
        rng = random_stream(self.random_state)
        if not knndm.is_clustered(layout.spacing(), layout.predicted):
            return self._at_random(samples, layout, atom, rng)

        unit = atom[layout.site]
        others = None if samples.background is None else np.bincount(unit, samples.background)
        search = knndm.Search(layout, np.bincount(site), atom, others, k, share)
        found = search.best(layout.predicted * self.distance_scale, self.n_repeats, rng)
        if not found:
            raise ValueError(
                f"No clustering gives {k} folds with at most {share:.0%} of the rows in each. "
                f"Raise {in_python('max_fold_share or ')}{arg('n_splits')}."
            )
        repeats = []
        for repeat in range(self.n_repeats):
            best = found[repeat % len(found)]
            cluster = best.cluster_of_atom[unit]
            repeats.append(Partition(cluster, best.fold_of_cluster, layout.blocks(cluster)))
        w = layout.describe(float(f"{np.mean([best.w for best in found]):.2g}"))
        if self.distance_scale != 1:
            w += f" from {self.distance_scale:g} times the area's distances"
        tests = Partitions(tuple(repeats), k, "block" if self.space == "ground" else "cluster")
        return Plan(tests, notes={"distance mismatch W": f"about {w}"})

    def _at_random(
        self, samples: Samples, layout: Layout, atom: Array, rng: np.random.RandomState
    ) -> Plan:
        k, unit, repeats = self.n_splits, atom[layout.site], []
        rows = np.bincount(unit)
        if samples.background is not None:  # which need not follow its nearest presence here
            unit = knndm.atoms_of_sites(layout.own_site, layout.ties, k, self.max_fold_share)
            unit = unit[layout.own_site]
            rows = class_table(unit, samples.background.astype(np.intp))
        # Joined sites have no one position, and a large unit leaves no choice of fold.
        free = rows.shape == (layout.n_sites,) and rows.max() * k**2 <= len(unit)
        for _ in range(self.n_repeats):
            if free and isinstance(layout, OnTheGround) and len(rows) <= _MOST_SCATTERED:
                repeats.append(Partition(unit, knndm.scatter(layout.sites, rows, k, rng)))
            else:
                repeats.append(Partition(unit, balance(rows, k, rng)))
        notes = {"at random": "because the samples already cover the prediction area"}
        return Plan(Partitions(tuple(repeats), k, layout.noun), notes=notes)
