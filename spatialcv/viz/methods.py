"""A paragraph that could go into a paper: what was run, as it was run, with its sources."""

from importlib import metadata

import spatialcv
from spatialcv._common import counted
from spatialcv.evaluation.printout import with_interval
from spatialcv.evaluation.result import Evaluation
from spatialcv.mapping.profile import ErrorProfile
from spatialcv.viz.designs import as_range, design_in_words, kind_of
from spatialcv.viz.models import MOST_NAMED, grid_in_words, model_in_words
from spatialcv.viz.terms import joined, metric_in_words
from spatialcv.viz.verdict import failed_checks, interval_in_words, remedy

_LIBRARIES = ("scikit-learn", "numpy", "scipy", "geopandas", "pyproj")
_OF_METRICS = {
    "crps": "The model's own distribution was scored (Gneiting and Raftery 2007).",
    "interval_score": "The model's own distribution was scored (Gneiting and Raftery 2007).",
    "coverage": "Coverage is that of the central 90% of the model's own distribution.",
    "boyce": (
        "The Boyce index took windows a tenth as wide as the scores' range (Hirzel et al. 2006)."
    ),
    "tss": "The threshold of the true skill statistic (Allouche et al. 2006) was chosen for each "
    "fold from the predictions of the other rows.",
}


def methods(result: Evaluation, profile: ErrorProfile | None = None) -> str:
    first, *others = (f"{name} {metadata.version(name)}" for name in _LIBRARIES)
    versions = joined([f"{first} (Pedregosa et al. 2011)", *others])
    scores = result.scores
    sentences = [
        *_outcome(result),
        *design_in_words(result.folds, scores["n_test"], scores["n_train"]),
        *_places(result),
        *_leaks(result),
        *_choices(result),
        *_estimate(result),
        *([] if profile is None else _map(result, profile)),
        f"We used spatialcv {spatialcv.__version__}, with {versions}.",
    ]
    return " ".join(sentences)


def _outcome(result: Evaluation) -> list[str]:
    setup, n = result.setup, result.folds.samples.n
    names = [str(name) for name in result.features or ()]
    inputs = joined(names) if len(names) <= MOST_NAMED else counted(len(names), "feature")
    tuned = {name for params in setup.candidates for name in params}
    lines = [
        f"We predicted {setup.subject} on {n:,} rows{f', from {inputs}' * bool(names)}, with "
        f"{model_in_words(setup.model, tuned)}."
    ]
    if setup.n_events is not None:
        lines.append(f"The event was {result.positive_class}, in {setup.n_events:,} of {n:,} rows.")
    if setup.n_background:
        lines.append(f"Of the rows, {setup.n_background:,} were background, and not absences.")
    weighted = "weighted by it" if setup.takes_weights else "unweighted"
    if setup.exposure is not None:
        lines.append(f"The model learned the rate per unit of {setup.exposure}, {weighted}.")
    if setup.trials is not None:
        source = "given" if setup.trials == "trials" else setup.trials
        lines.append(
            f"The number examined was {source}, and the model learned the prevalence, {weighted}."
        )
    if len(setup.classes or ()) > 2:
        lines.append(f"There were {len(setup.classes or ())} classes.")
    for what, column in (("Fits", setup.fit_weights), ("Scores", setup.score_weights)):
        lines += [] if column is None else [f"{what} were weighted by {column}."]
    return lines


def _places(result: Evaluation) -> list[str]:
    lines, locations = [], result.setup.locations
    if locations is not None and locations.crs is not None:
        code = ":".join(locations.crs.to_authority() or ["no standard code"])
        how = "geodesic (Karney 2013)" if locations.geodesic else "planar"
        lines.append(f"Locations were in {locations.crs.name} ({code}), and distances were {how}.")
    if locations is not None and locations.shapes is not None:
        lines.append("The rows were shapes, and any buffer was measured from edge to edge.")
    if result.distances is not None:
        lines.append(result.distances.message)
    if len(result.background_predictions if result.setup.n_background else ()):
        lines.append(
            "The background was predicted by further fits that each held out a part of it."
        )
    return lines


def _leaks(result: Evaluation) -> list[str]:
    if not (failed := failed_checks(result)):
        return []
    return [
        f"This evaluation failed the audit for leakage on {joined(list(failed))}, so its scores "
        "are too good.",
        remedy(result),
    ]


def _choices(result: Evaluation) -> list[str]:
    """Every way in which the model was chosen by its scores."""
    setup, lines, inner = result.setup, [], result.inner_folds
    if inner is not None:
        grid = grid_in_words({name: [value] for name, value in c.items()} for c in setup.candidates)
        # Inner folds that were made on demand are gone, and as costly to make again.
        count = as_range(map(len, inner)) if isinstance(inner, list) else f"about {len(inner[0]):,}"
        lines.append(
            f"Within each training set we compared {counted(len(setup.candidates), 'candidate')} "
            f"({grid}) by {metric_in_words(setup.metrics[0].name)} on {count} inner folds, made by "
            f"{kind_of(inner[0].folds)}, so no test row took part in tuning (Varma and Simon 2006)."
        )
    if setup.selected:
        count = as_range(map(len, setup.selected))
        lines.append(
            f"Forward selection within each training set (Meyer et al. 2018) kept {count} features."
        )
    if len(setup.compared_models) > 1:
        lines.append(
            f"It was one of {len(setup.compared_models)} models that we compared on these folds "
            f"({joined(setup.compared_models)}). The best of several scores is a little too good."
        )
    if len(setup.compared_designs) > 1:
        lines.append(f"The designs that we compared were {joined(setup.compared_designs)}.")
    return lines


def _estimate(result: Evaluation) -> list[str]:
    metrics, area = result.setup.metrics, result.area
    name = metrics[0].name
    lines = list(dict.fromkeys(_OF_METRICS[m.name] for m in metrics if m.name in _OF_METRICS))
    if ranked := [metric_in_words(m.name) for m in metrics if m.reads_percentiles]:
        has_many = len(result.setup.classes or ()) > 2
        others = "of the other classes" if has_many else "without the event"
        lines.append(
            f"For the {joined(ranked)}, each score was replaced by its percentile among the same "
            f"model's scores for rows {others}, before the folds were pooled."
            + " Each class was scored against the rest, and the scores were averaged."
            * has_many
        )
    if area is not None and not area.obstacle:
        lines.append(
            "Test rows were weighted by entropy balancing (Hainmueller 2012) to resemble the "
            "prediction area in the predictions of a separate forest, and in how far its trees, a "
            "linear model and the nearest rows disagreed. The weights did not depend on our model."
        )
    if area is not None and area.share_inside >= 0:
        lines.append(
            f"Of the prediction area, {area.share_inside:.0%} lay within the area of applicability "
            "(Meyer and Pebesma 2021)."
        )
    estimate, baseline = with_interval(result, name, result.estimate[name], result.baseline[name])
    lines.append(
        f"The estimated {metric_in_words(name)} was {estimate} ({interval_in_words(result)}), "
        f"against {baseline} for the baseline, {result.setup.baseline_name}."
    )
    if steps := result.interval_method(name):
        lines.append(f"The interval is from {'; '.join(steps)}.")
    return lines


def _map(result: Evaluation, profile: ErrorProfile) -> list[str]:
    if result.setup.locations is None and result.area is None:
        return []
    lines = [
        f"For {'any map from this model' if result.area is None else 'maps'}, {profile.method}."
    ]
    if result.setup.locations is not None and len(result.setup.classes or ()) <= 2:
        period, time = (" or a period", " and time") if result.setup.has_times else ("", "")
        lines.append(
            f"The interval of any mean over a zone{period} adds up the covariances of its errors, "
            f"from a correlation in space{time} that is fitted to the out-of-fold errors."
        )
    return lines
