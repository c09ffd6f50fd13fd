"""Audit anyone's splits for leakage."""

import html
import textwrap
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from spatialcv._progress import shows_progress
from spatialcv.auditing import lookalikes, separation, targets
from spatialcv.auditing.evidence import (
    FAILED,
    NEEDS_REVIEW,
    NOT_CHECKED,
    PASSED,
    Check,
    Evidence,
    read_not_applicable,
)
from spatialcv.splitters.adapters import as_folds, read_for
from spatialcv.typing import Area, Column, Columns, Coordinates, Distance, Splits, Table

_CHECKS = (
    separation.row_overlap,
    lookalikes.duplicate_samples,
    separation.group_leakage,
    separation.spatial_separation,
    separation.temporal_order,
    targets.class_balance,
    targets.target_leakage,
)
_COLOURS = {FAILED: "#d0410f", NEEDS_REVIEW: "#a87600", PASSED: "#00876a"}
_NEED_NO_FOLDS = ("row_overlap", "target_leakage")


@dataclass(frozen=True, repr=False)
class Audit:
    """The outcome of every check.

    Attributes:
        checks: For each check's name, its ``status``, ``message`` and offending ``rows``.

    Examples:
        >>> from spatialcv import SpatialBlockCV, datasets
        >>> plots, cells = datasets.simulate_landscape()
        >>> audit(SpatialBlockCV(), plots).summary().columns.tolist()
        ['check', 'status', 'message']
    """

    checks: dict[str, Check]

    @classmethod
    @shows_progress("Auditing")
    def of(cls, evidence: Evidence) -> "Audit":
        checks = {check.__name__: check(evidence) for check in _CHECKS}
        seen, total = len(evidence.examined), len(evidence.folds)
        for name, check in checks.items():
            if seen < total and check.status == PASSED and name not in _NEED_NO_FOLDS:
                message = (
                    f"Only {seen:,} of the {total:,} folds were examined. In those: {check.message}"
                )
                checks[name] = Check(NOT_CHECKED, message)
        return cls(checks)

    @property
    def overall_status(self) -> str:
        """``FAILED``, ``NEEDS_REVIEW``, ``NOT_FULLY_VERIFIED`` or ``PASSED``: the worst found."""
        statuses = {check.status for check in self.checks.values()}
        for status in (FAILED, NEEDS_REVIEW):
            if status in statuses:
                return status
        return "NOT_FULLY_VERIFIED" if NOT_CHECKED in statuses else PASSED

    def summary(self) -> pd.DataFrame:
        """One row per check."""
        rows = [(name, check.status, check.message) for name, check in self.checks.items()]
        return pd.DataFrame(rows, columns=["check", "status", "message"])

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON, with the first 100 offending rows of each check."""
        checks = {
            name: {
                "status": c.status,
                "message": c.message,
                "n_rows": len(c.rows),
                "rows": c.rows[:100].tolist(),
            }
            for name, c in self.checks.items()
        }
        return {"overall_status": self.overall_status, "checks": checks}

    def _repr_html_(self) -> str:
        def coloured(status: str) -> str:
            return f'<b style="color:{_COLOURS.get(status, "inherit")}">{status}</b>'

        cell = '<td style="text-align:left">{}</td>'.format
        rows = (
            f"<tr>{cell(name)}{cell(coloured(c.status))}{cell(html.escape(c.message))}</tr>"
            for name, c in self.checks.items()
        )
        return f"<p>Audit: {coloured(self.overall_status)}</p><table>{''.join(rows)}</table>"

    def __repr__(self) -> str:
        lines = [
            textwrap.fill(
                c.message,
                100,
                initial_indent=f"  {name:20}{c.status:16}",
                subsequent_indent=" " * 38,
            )
            for name, c in self.checks.items()
        ]
        return "\n".join([f"Audit: {self.overall_status}", *lines])


def audit(
    cv: Splits,
    X: Table,
    y: Column | None = None,
    *,
    groups: Columns | None = None,
    coordinates: Coordinates | None = None,
    timestamps: Columns | None = None,
    min_distance: Distance | None = None,
    prediction_area: Area | None = None,
    features: Sequence[Hashable] | None = None,
    not_applicable: str | Collection[str] = (),
    **metadata: Any,
) -> Audit:
    """Check splits for the ways in which test rows leak into training.

    Pass all that you know about the rows: what could not be checked never counts as passed.

    Args:
        cv: A splitter of any package, ``Folds``, or a list of ``(train, test)`` positions.
        X: The rows: a GeoDataFrame, a frame or an array.
        y: The target, or its column name.
        groups: Labels or a column name. No group is on both sides of a split.
        coordinates: Geometry, an (n, 2) array or two column names. By default, X's geometry.
        timestamps: Times, a column name, or the names of a date and a time.
        min_distance: Fail unless every training row is farther than this from the test rows.
        prediction_area: Judge the distances against those of this area; see ``distance_report``.
        features: The model's columns. By default all but geometry, the target and metadata.
        not_applicable: Any of ``"groups"``, ``"coordinates"`` and ``"timestamps"`` that these rows
            truly do not have, so that the lack of them does not keep the audit from passing.
        **metadata: ``crs``, ``units``, ``end_times``, ``hierarchy`` or ``background``.

    Returns:
        The outcome of each check, and the ``overall_status``.

    Raises:
        ValueError: If the splits do not fit the rows.

    References:
        Kaufman et al. (2012), doi:10.1145/2382577.2382579.

    Examples:
        >>> from spatialcv import KFold, datasets
        >>> visits = datasets.simulate_patients()
        >>> audit(KFold(shuffle=True), visits, "ill", groups="patient").overall_status
        'FAILED'
    """
    samples = read_for(
        cv, X, y, groups=groups, coordinates=coordinates, timestamps=timestamps, **metadata
    )
    exempt = read_not_applicable(not_applicable, samples)
    folds = as_folds(cv, samples)
    return Audit.of(Evidence(folds, samples, features, min_distance, prediction_area, exempt))
