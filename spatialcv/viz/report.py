"""One offline page that tells a reviewer how a model was scored."""

import os
from importlib import metadata
from pathlib import Path
from typing import Any

import spatialcv
from spatialcv._common import listing
from spatialcv._progress import shows_progress
from spatialcv.evaluation import printout
from spatialcv.evaluation.result import Evaluation
from spatialcv.saving.atomic import replacing
from spatialcv.splitters.base import Splitter
from spatialcv.viz.charts import plot_residuals
from spatialcv.viz.errors import plot_expected_error
from spatialcv.viz.page import Page
from spatialcv.viz.scores import plot_selection_frequency

_LIBRARIES = ("scikit-learn", "numpy", "scipy", "geopandas", "pyproj")


@shows_progress("Writing the report")
def write_report(result: Evaluation, path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() != ".html":
        raise ValueError(
            f"A report is an .html file, not {Path(path).name!r}. "
            "For maps, use result.folds.to_file()."
        )
    locations, residual_map = result.evidence.samples.coordinates, None
    if locations is not None:
        signed = result.task.classes is None or len(result.task.classes) == 2
        residual_map = plot_residuals(locations, result.table.row, result.table.residual, signed)
    scores = result.scores if result.scores["note"].any() else result.scores.drop(columns="note")
    if result.best_params:
        scores = scores.assign(best_params=[str(params) for params in result.best_params])
    frequency = result.selection_frequency
    page = Page.render(
        "report.html",
        title=f"Cross-validation of {printout.model_name(result.task.model)} for {result.target}",
        result=result,
        overview=printout.overview(result),
        verdict=[printout.headline(result), printout.verdict(result), *printout.correction(result)],
        facts=printout.facts(result),
        scores=scores,
        methods=methods(result),
        residual_map=residual_map,
        frequency=None if frequency is None else plot_selection_frequency(frequency),
        **_error_figures(result),
    )
    with replacing(path) as draft:
        draft.write_text(page.html, "utf-8")


def _error_figures(result: Evaluation) -> dict[str, Any]:
    if result.predictor.obstacle:
        return {"profile": None, "error_map": None}
    located = result.task.samples.coordinates is not None
    error_map = plot_expected_error(result) if located else None
    return {"profile": result.error_profile().plot(), "error_map": error_map}


def methods(result: Evaluation) -> str:
    """A paragraph that could go into a paper."""
    folds, scores, locations = result.folds, result.scores, result.evidence.samples.coordinates
    design = folds.splitter or folds.method
    test, train, excluded = (
        " to ".join(dict.fromkeys(f"{size:,}" for size in (scores[n].min(), scores[n].max())))
        for n in ("n_test", "n_train", "n_excluded")
    )
    sentences = [
        f"{' '.join(repr(result.task.model).split())} was scored as a predictor of "
        f"{result.target} on {folds.samples.n:,} rows"
        + (f" with the features {listing(result.features, 60)}." if result.features else "."),
        f"The design was {' '.join(str(design).split())}: "
        f"{len(folds):,} folds{folds.plan.resolved}.",
        f"Folds tested {test} rows, trained on {train} and excluded {excluded}.",
    ]
    seed = getattr(design, "random_state", folds.parameters.get("random_state"))
    seed = design.parameter("random_state") if isinstance(design, Splitter) else seed
    if seed is not None:
        sentences.append(f"The seed was {seed}.")
    if locations is not None:
        crs = locations.crs
        name = (
            "no CRS"
            if crs is None
            else f"{crs.name} ({':'.join(crs.to_authority() or ['custom'])})"
        )
        sentences.append(
            f"Locations were in {name}, and distances "
            f"{'geodesic' if locations.geodesic else 'planar'}."
        )
    if result.inner_design is not None:
        sentences.append(
            f"Within each training set, {len(result.workload.candidates)} candidates were compared "
            "on "
            f"{result.metrics[0].name} with "
            f"{' '.join(repr(result.inner_design.splitters[0]).split())}."
        )
    weights = {"Fits": result.task.fit_weight, "Scores": result.task.score_weight}
    sentences += [f"{what} were weighted." for what, given in weights.items() if given is not None]
    if result.area_fit is not None and result.area_fit.weights is not None:
        sentences.append(
            "For the estimate, test rows were raked to the prediction area on the predicted value, "
            "a second model's doubt, and the distances to training in space and in features."
        )
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in _LIBRARIES)
    return " ".join([*sentences, f"Software: spatialcv {spatialcv.__version__}, {versions}."])
