"""One offline page that tells a reviewer how a model was scored."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from spatialcv._common import listing
from spatialcv._progress import shows_progress
from spatialcv.evaluation import printout
from spatialcv.evaluation.result import Evaluation
from spatialcv.saving.atomic import replacing
from spatialcv.viz.charts import plot_residuals
from spatialcv.viz.errors import plot_expected_error
from spatialcv.viz.methods import methods, references
from spatialcv.viz.models import setting
from spatialcv.viz.page import Page
from spatialcv.viz.scores import plot_selection_frequency
from spatialcv.viz.verdict import STATUSES, verdict

_MOST_COLUMNS = 9  # beside the fold's number, they fit across A4
_ROUNDING = 1e-14  # what is left of a score of 0


@shows_progress("Writing the report")
def write_report(result: Evaluation, path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() != ".html":
        raise ValueError(
            f"A report is an .html file, not {Path(path).name!r}. "
            "For maps, use result.folds.to_file()."
        )
    setup, residual_map = result.setup, None
    if setup.locations is not None:
        signed, lines = setup.classes is None or len(setup.classes) == 2, result.predictions
        rows, residuals = lines["row"].to_numpy(), lines["residual"].to_numpy()
        residual_map = plot_residuals(setup.locations, rows, residuals, signed)
    profile = None if setup.map_obstacle else result.error_profile()
    paragraph = methods(result)
    used = {result.overall_status, *(check.status for check in result.checks.values())}
    frequency = result.selection_frequency
    page = Page.render(
        "report.html",
        title=f"Cross-validation of {setup.model_name} for {result.target}",
        result=result,
        overview=printout.overview(result),
        verdict=verdict(result, profile),
        facts=printout.facts(result),
        remarks=result.remarks(),
        statuses={status: meaning for status, meaning in STATUSES.items() if status in used},
        fold_tables=_fold_tables(result.scores),
        fold_notes=_fold_notes(result),
        methods=paragraph,
        references=references(paragraph),
        residual_map=residual_map,
        frequency=None if frequency is None else plot_selection_frequency(frequency),
        profile=profile and profile.plot(),
        error_map=profile and plot_expected_error(profile, result.target),
    )
    with replacing(path) as draft:
        draft.write_text(page.html, "utf-8")


def _fold_tables(scores: pd.DataFrame) -> list[pd.DataFrame]:
    """The model's scores and the baseline's, in tables narrow enough for a sheet of paper."""
    numbers = scores.drop(columns=["fold", "note"])
    scores = scores.assign(**numbers.mask(numbers.abs() < _ROUNDING, 0))
    count = -(-numbers.shape[1] // _MOST_COLUMNS)
    return [scores[["fold", *names]] for names in np.array_split(numbers.columns.to_numpy(), count)]


def _fold_notes(result: Evaluation) -> list[str]:
    """Each remark once, with the folds that it is about."""
    choices = [
        f"Tuning chose {', '.join(f'{name} = {setting(value)}' for name, value in params.items())}."
        for params in result.best_params or ()
    ]
    notes = []
    for remarks in (pd.Series(choices, dtype=str), result.scores["note"]):
        for remark, folds in remarks.groupby(remarks).groups.items():
            if remark:
                notes.append(f"Fold{'s' * (len(folds) > 1)} {listing(folds, 25)}: {remark}")
    return notes
