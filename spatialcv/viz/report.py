"""One offline page that tells a reviewer how a model was scored."""

import os
from importlib import metadata
from pathlib import Path
from typing import Any

import spatialcv
from spatialcv._common import listing
from spatialcv.saving.atomic import replacing
from spatialcv.viz.charts import plot_residuals
from spatialcv.viz.page import Page

_LIBRARIES = ("scikit-learn", "numpy", "scipy", "geopandas", "pyproj")


def write_report(result: Any, path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() != ".html":
        raise ValueError(
            f"A report is an .html file, not {Path(path).name!r}. "
            "For maps, use result.folds.to_file()."
        )
    locations, residual_map = result.evidence.samples.coordinates, None
    if locations is not None:
        rows, residuals = (result.predictions[name].to_numpy() for name in ("row", "residual"))
        residual_map = plot_residuals(locations, rows, residuals, result.learner.classes is None)
    pooled = result.summary()
    pooled.insert(1, "95% low", result.intervals["low"])
    pooled.insert(2, "95% high", result.intervals["high"])
    scores = result.scores if result.scores["note"].any() else result.scores.drop(columns="note")
    if result.best_params:
        scores = scores.assign(best_params=[str(params) for params in result.best_params])
    page = Page.render(
        "report.html",
        title=f"Cross-validation of {_model_name(result.learner.model)} for {result.target}",
        result=result,
        pooled=pooled.reset_index(),
        scores=scores,
        methods=methods(result),
        resampled=result.intervals["resampled"].iloc[0],
        residual_map=residual_map,
    )
    with replacing(path) as draft:
        draft.write_text(page.html, "utf-8")


def _model_name(model: Any) -> str:
    return _model_name(model.steps[-1][1]) if hasattr(model, "steps") else type(model).__name__


def methods(result: Any) -> str:
    """A paragraph that could go into a paper."""
    folds, scores, locations = result.folds, result.scores, result.evidence.samples.coordinates
    design = folds.splitter or folds.method
    test, train, excluded = (
        " to ".join(dict.fromkeys(f"{size:,}" for size in (scores[n].min(), scores[n].max())))
        for n in ("n_test", "n_train", "n_excluded")
    )
    sentences = [
        f"{' '.join(repr(result.learner.model).split())} was scored as a predictor of "
        f"{result.target} on {folds.samples.n:,} rows"
        + (f" with the features {listing(result.features, 60)}." if result.features else "."),
        f"The design was {' '.join(str(design).split())}: "
        f"{len(folds):,} folds{folds.plan.resolved}.",
        f"Folds tested {test} rows, trained on {train} and excluded {excluded}.",
    ]
    axis = getattr(folds.splitter, "space", folds.splitter)
    if (seed := getattr(axis, "random_state", folds.parameters.get("random_state"))) is not None:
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
    if result.tuning is not None:
        sentences.append(
            f"Within each training set, {len(result.tuning.candidates)} candidates were compared "
            "on "
            f"{result.metrics[0].name} with {' '.join(repr(result.tuning.splitters[0]).split())}."
        )
    if result.learner.weights is not None:
        sentences.append("Fits and scores were weighted.")
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in _LIBRARIES)
    return " ".join([*sentences, f"Software: spatialcv {spatialcv.__version__}, {versions}."])
