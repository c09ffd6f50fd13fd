"""A paragraph that could go into a paper: what was run, as it was run, with its sources."""

import numbers
from collections.abc import Iterable
from importlib import metadata

import numpy as np

import spatialcv
from spatialcv._common import counted, number, sample_positions
from spatialcv.evaluation.result import Evaluation
from spatialcv.folds.plan import Plan
from spatialcv.folds.reasons import explained_roles
from spatialcv.splitters.base import Splitter
from spatialcv.viz.models import MOST_NAMED, grid_in_words, model_in_words
from spatialcv.viz.verdict import interval_in_words, joined, metric_in_words

_FOLDS_ASKED = 12  # why they exclude rows; a design has few reasons, and they recur
_LIBRARIES = ("scikit-learn", "numpy", "scipy", "geopandas", "pyproj")
#: For each way of citing a work in the text, its entry in the list of references.
WORKS = {
    "Efron and Stein 1981": "The jackknife estimate of variance. Annals of Statistics 9, 586-596.",
    "Hainmueller 2012": "Entropy balancing for causal effects: a multivariate reweighting method "
    "to produce balanced samples in observational studies. Political Analysis 20, 25-46.",
    "Karney 2013": "Algorithms for geodesics. Journal of Geodesy 87, 43-55.",
    "Le Rest et al. 2014": "Spatial leave-one-out cross-validation for variable selection in the "
    "presence of spatial autocorrelation. Global Ecology and Biogeography 23, 811-820.",
    "Linnenbrink et al. 2024": "kNNDM CV: k-fold nearest-neighbour distance matching "
    "cross-validation for map accuracy estimation. Geoscientific Model Development 17, 5897-5912.",
    "Meyer and Pebesma 2021": "Predicting into unknown space? Estimating the area of applicability "
    "of spatial prediction models. Methods in Ecology and Evolution 12, 1620-1633.",
    "Meyer et al. 2018": "Improving performance of spatio-temporal machine learning models using "
    "forward feature selection and target-oriented validation. Environmental Modelling & Software "
    "101, 1-9.",
    "Milà et al. 2022": "Nearest neighbour distance matching leave-one-out cross-validation for "
    "map validation. Methods in Ecology and Evolution 13, 1304-1316.",
    "Pedregosa et al. 2011": "Scikit-learn: machine learning in Python. Journal of Machine "
    "Learning Research 12, 2825-2830.",
    "Racine 2000": "Consistent cross-validatory model-selection for dependent data: hv-block "
    "cross-validation. Journal of Econometrics 99, 39-61.",
    "Roberts et al. 2017": "Cross-validation strategies for data with temporal, spatial, "
    "hierarchical, or phylogenetic structure. Ecography 40, 913-929.",
    "Tashman 2000": "Out-of-sample tests of forecasting accuracy: an analysis and review. "
    "International Journal of Forecasting 16, 437-450.",
    "Varma and Simon 2006": "Bias in error estimation when using cross-validation for model "
    "selection. BMC Bioinformatics 7, 91.",
}
_NOTES = {
    "blocks": "Blocks were {} wide.",
    "at random": "Locations went to folds at random, {}.",
    "distance mismatch W": "Test and prediction distances differed by W = {}.",
    "skipped": "We skipped {}.",
    "gap": "A gap of {} lay between training and test.",
    "embargo": "An embargo of {} followed each test period.",
}
_MATCHING = {
    "NNDM": "nearest neighbour distance matching (Milà et al. 2022)",
    "KNNDM": "k-fold nearest neighbour distance matching (Linnenbrink et al. 2024)",
}


def methods(result: Evaluation) -> str:
    first, *others = (f"{name} {metadata.version(name)}" for name in _LIBRARIES)
    versions = joined([f"{first} (Pedregosa et al. 2011)", *others])
    software = f"We used spatialcv {spatialcv.__version__}, with {versions}."
    sentences = [*_model(result), *_design(result), *_tuning(result), *_estimate(result), software]
    return " ".join(sentences)


def references(text: str) -> list[str]:
    return [f"{cited}. {entry}" for cited, entry in WORKS.items() if cited in text]


def _model(result: Evaluation) -> list[str]:
    setup, features = result.setup, result.features
    names = [str(name) for name in features or ()]
    inputs = joined(names) if len(names) <= MOST_NAMED else counted(len(names), "feature")
    tuned = {name for params in setup.candidates for name in params}
    lines = [
        f"We predicted {result.target}{f' from {inputs}' * bool(names)} on "
        f"{result.folds.samples.n:,} rows, with {model_in_words(setup.model, tuned)}."
    ]
    if result.positive_class is not None:
        lines.append(f"The positive class was {result.positive_class}.")
    if setup.exposure is not None:
        lines.append(f"The model learned the rate per unit of {setup.exposure}.")
    weights = {"Fits": setup.fits_weighted, "Scores": setup.scores_weighted}
    return lines + [f"{what} were weighted." for what, given in weights.items() if given]


def _range(values: Iterable[int]) -> str:
    values = list(values)
    return " to ".join(dict.fromkeys(f"{end(values):,}" for end in (min, max)))


def _design(result: Evaluation) -> list[str]:
    folds, scores, plan = result.folds, result.scores, result.folds.plan
    splitter = folds.splitter
    names = (
        [type(part).__name__ for part in splitter.parts()] if isinstance(splitter, Splitter) else []
    )
    axes = plan.tests.axes or (plan,)
    kinds = [_kind(axis, (names or [folds.method])[0]) for axis in axes]
    tested, trained = _range(scores["n_test"]), scores["n_train"]
    if plan.tests.as_given(0) is not None:  # they may train on test rows too
        trained = [len(train) for train, _ in folds]
    lines = [
        f"We scored it on {counted(len(folds), 'fold')} by {', crossed with '.join(kinds)}.",
        *(_NOTES[name].format(value) for name, value in plan.notes.items() if name in _NOTES),
        f"Each fold tested {tested} row{'s' * (tested != '1')} and trained on {_range(trained)}.",
    ]
    reasons = [rule.reason for rule in plan.space.exclusions if rule.buffer]
    for fold in sample_positions(len(folds), _FOLDS_ASKED).tolist() if names else ():
        explained_roles(plan, folds.samples, fold, reasons)
    if reasons:
        lines.append(f"This design keeps a row out of training if {'; or if '.join(reasons)}.")
    seed = folds.parameters.get("random_state", getattr(splitter, "random_state", None))
    seed = splitter.parameter("random_state") if isinstance(splitter, Splitter) else seed
    if isinstance(seed, numbers.Integral):
        lines.append(f"The seed was {seed}.")
    if (locations := result.setup.locations) is not None and locations.crs is not None:
        code = ":".join(locations.crs.to_authority() or ["no standard code"])
        how = "geodesic (Karney 2013)" if locations.geodesic else "planar"
        lines.append(f"Locations were in {locations.crs.name} ({code}), and distances were {how}.")
    return lines


def _kind(plan: Plan, splitter: str) -> str:
    """One axis of the design, to follow "by"."""
    if plan.periods is not None:
        if plan.window is not None:
            return "testing periods that follow all of their training rows (Tashman 2000)"
        return "holding out periods of time (Racine 2000)"
    units = plan.units
    repeats = f", in {len(units.repeats)} repeats" if units and len(units.repeats) > 1 else ""
    if splitter in _MATCHING:
        return _MATCHING[splitter] + repeats
    if plan.one_by_one:
        return "leaving out one row at a time" + " (Le Rest et al. 2014)" * bool(plan.buffer)
    if units is None:
        return f"the splits of {splitter.replace('Listed splits', 'a given list')}"
    if units.noun == "row":
        return f"dividing the rows without regard to place or group{repeats}"
    noun = {"block": "spatial block", "cluster": "environmental cluster"}.get(
        units.noun, units.noun
    )
    return f"holding out whole {noun}s (Roberts et al. 2017){repeats}"


def _tuning(result: Evaluation) -> list[str]:
    lines, inner, candidates = [], result.inner_folds, result.setup.candidates
    if inner is not None:
        grid = grid_in_words({name: [value] for name, value in c.items()} for c in candidates)
        # Inner folds that were made on demand are gone, and as costly to make again.
        count = _range(map(len, inner)) if isinstance(inner, list) else f"about {len(inner[0]):,}"
        design = inner[0].folds
        kinds = design.plan.tests.axes or (design.plan,)
        lines.append(
            f"Within each training set we compared {counted(len(candidates), 'candidate')} "
            f"({grid}) by {metric_in_words(result.setup.metrics[0].name)} on {count} inner folds, "
            f"made by {' and '.join(_kind(axis, design.method).split(' (')[0] for axis in kinds)}, "
            "so no test row took part in tuning (Varma and Simon 2006)."
        )
    if result.setup.selected:
        count = _range(map(len, result.setup.selected))
        lines.append(
            f"Forward selection within each training set (Meyer et al. 2018) kept {count} features."
        )
    return lines


def _estimate(result: Evaluation) -> list[str]:
    name, area, lines = result.setup.metrics[0].name, result.area, []
    if area is not None and not area.obstacle:
        lines += [
            "Test rows were weighted by entropy balancing (Hainmueller 2012) to resemble the "
            "prediction area in the predictions of a separate forest, and in how far its trees, a "
            "linear model and the nearest rows disagreed. The weights did not depend on our model.",
            f"Of that area, {area.share_inside:.0%} lay within the "
            "area of applicability (Meyer and Pebesma 2021).",
        ]
    lines.append(
        f"The estimated {metric_in_words(name)} was {number(result.estimate[name])} "
        f"({interval_in_words(result)}), against {number(result.baseline[name])} for the baseline, "
        f"{result.setup.baseline_name}."
    )
    if not np.isnan(result.intervals["low"].iloc[0]):
        lines.append(
            f"The interval is from a jackknife (Efron and Stein 1981) over "
            f"{result.intervals['resampled'].iloc[0]}."
        )
    return lines
