"""Score several models on the same folds, or one model under several designs."""

import functools
import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from spatialcv._common import listing, readable
from spatialcv.evaluation.printout import model_name
from spatialcv.evaluation.result import Evaluation
from spatialcv.evaluation.scoring import WEIGHTS, evaluate, read_rows
from spatialcv.evaluation.task import classifies, read_features, reads_context
from spatialcv.folds.result import Folds
from spatialcv.rows.frames import as_pandas
from spatialcv.rows.samples import METADATA, Samples
from spatialcv.splitters.adapters import read_for
from spatialcv.splitters.rows import KFold, StratifiedKFold
from spatialcv.typing import Column, Estimator, Splits, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RANDOM = "random k-fold"


@dataclass(frozen=True, repr=False)
class Comparison:
    """What ``compare`` returns: each model's evaluation under each design.

    Attributes:
        evaluations: By design and then by model.
        levels: Which of ``"design"`` and ``"model"`` are compared.

    Examples:
        >>> from sklearn.linear_model import Ridge
        >>> from spatialcv import SpatialBlockCV, datasets
        >>> plots, cells = datasets.simulate_landscape()
        >>> found = compare(Ridge(), plots, "outcome", {"b": SpatialBlockCV()}, features=["f0"])
        >>> sorted(found.results)
        ['b', 'random k-fold']
    """

    evaluations: dict[str, dict[str, Evaluation]]
    levels: tuple[str, ...]

    def _key(self, design: str, model: str) -> Any:
        return (
            (design, model)
            if len(self.levels) == 2
            else model
            if "model" in self.levels
            else design
        )

    @property
    def results(self) -> dict[Any, Evaluation]:
        """Each ``Evaluation``, by the name of its design or model, or by both if both vary."""
        return {
            self._key(design, model): result
            for design, results in self.evaluations.items()
            for model, result in results.items()
        }

    @property
    def metric_names(self) -> list[str]:
        """The metrics that every model has."""
        first, *others = ([metric.name for metric in r.metrics] for r in self.results.values())
        return [name for name in first if all(name in names for names in others)]

    @property
    def table(self) -> pd.DataFrame:
        """The estimates. ``optimism`` is how much better random folds look on the first metric."""
        name, rows = self.metric_names[0], {}
        for design, results in self.evaluations.items():
            for model, result in results.items():
                rows[self._key(design, model)] = row = {
                    "folds": len(result.folds),
                    "mean_train": round(result.scores["n_train"].mean()),
                    **{each: result.estimate[each] for each in self.metric_names},
                    f"baseline_{name}": result.baseline[name],
                }
                if "design" in self.levels:
                    gain, random = result.metric(name).gain, self.evaluations[RANDOM][model]
                    row["optimism"] = gain(random.estimate[name]) - gain(result.estimate[name])
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis(self.levels)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """For each metric and pair of models on the same folds, ``model`` less ``versus``.

        ``low`` and ``high`` are a 95% interval, from leaving each block or group out of both
        models' predictions at once. ``better`` names one of them if the interval is clear of 0.
        """
        rows = [
            {"design": design, "model": a, "versus": b, "metric": name}
            | _difference(name, {a: results[a], b: results[b]})
            for name in self.metric_names
            for design, results in self.evaluations.items()
            for b, a in itertools.combinations(results, 2)
        ]
        names = ["design", "model", "versus", "metric", "difference", "low", "high", "better"]
        return pd.DataFrame(rows, columns=names[len(self.levels) < 2 :])

    def plot(self) -> "Figure":
        """Each estimate with its interval, its folds' scores and its baseline."""
        from spatialcv.viz.scores import plot_comparison

        return plot_comparison(self)

    def _shown(self) -> list[pd.DataFrame]:
        tables = [self.table.reset_index()]
        if "model" in self.levels and len(pairs := self.differences):
            first = pairs[pairs["metric"] == self.metric_names[0]]
            tables.append(first.fillna({"better": "unclear"}))
        return [readable(table) for table in tables]

    def __repr__(self) -> str:
        return "\n\n".join(table.to_string(index=False) for table in self._shown())

    def _repr_html_(self) -> str:
        return "".join(table.to_html(index=False, border=0) for table in self._shown())


def _difference(name: str, pair: dict[str, Evaluation]) -> dict[str, Any]:
    (a, first), (b, second) = pair.items()
    metric = first.metric(name)
    margin = np.max(
        [
            one.jackknife.margin_of_difference(metric, other.weighted_tables[0])
            for one, other in ((first, second), (second, first))
        ]
    )
    difference = first.estimate[name] - second.estimate[name]
    lead = metric.gain(first.estimate[name]) - metric.gain(second.estimate[name])
    better = (a if lead > 0 else b) if abs(lead) > margin else None
    return {
        "difference": difference,
        "low": difference - margin,
        "high": difference + margin,
        "better": better,
    }


def compare(
    model: Estimator | Mapping[str, Estimator],
    X: Table,
    y: Column,
    designs: Splits | Mapping[str, Splits] | None = None,
    **options: Any,
) -> Comparison:
    """Score several models on the same folds, or one under several designs, or both.

    Models are told apart by their paired differences, which are far surer than their two intervals
    suggest. Designs are set beside random 5-fold, to show how much that flatters.

    Args:
        model: An estimator, or a dict of names and estimators.
        X: The rows, as for ``evaluate``.
        y: The target, or its column name.
        designs: One splitter or ``Folds``, which may also be passed as ``cv``; or a dict of names
            and splitters, in which ``"random k-fold"`` replaces the default.
        **options: Any other arguments of ``evaluate``. With several models, ``param_grid`` is a
            dict of some of their names and a grid for each.

    Returns:
        The ``table`` of estimates, the models' ``differences``, and each one's evaluation.

    Raises:
        ValueError: If classifiers and regressors are mixed.

    Examples:
        >>> from sklearn.dummy import DummyRegressor
        >>> from sklearn.linear_model import Ridge
        >>> from spatialcv import SpatialBlockCV, datasets
        >>> plots, _ = datasets.simulate_landscape(sampling="random")
        >>> models = {"mean": DummyRegressor(), "ridge": Ridge()}
        >>> found = compare(models, plots, "outcome", SpatialBlockCV(), features=["f0", "f1"])
        >>> bool(found.differences["difference"][0] < 0)
        True
    """
    designs = options.pop("cv", None) if designs is None else designs
    several = isinstance(model, Mapping)
    models = dict(model) if several else {model_name(model): model}
    if not models or len({classifies(each) for each in models.values()}) > 1:
        raise ValueError("model must be an estimator, or a dict of regressors or of classifiers.")
    if designs is None or (isinstance(designs, Mapping) and not designs):
        raise ValueError(
            'designs must be a splitter, or a dict of them such as {"blocks": SpatialBlockCV()}.'
        )
    levels = ("design",) * (isinstance(designs, Mapping) or not several) + ("model",) * several
    if not isinstance(designs, Mapping):
        designs = {
            designs.method if isinstance(designs, Folds) else type(designs).__name__: designs
        }
    grids = _grids(options.pop("param_grid", None), models, several)
    if options.get("features") is None and isinstance(as_pandas(X), pd.DataFrame):
        options["features"] = _shared_features(list(models.values()), X, y, designs, options)
    if "design" in levels:
        random = StratifiedKFold if classifies(next(iter(models.values()))) else KFold
        designs = {RANDOM: random(5, shuffle=True), **designs}

    evaluations: dict[str, dict[str, Evaluation]] = {}
    for design, cv in designs.items():
        evaluations[design] = {}
        for name, each in models.items():
            untuned: dict[str, Any] = {"inner_cv": None} if grids and name not in grids else {}
            result = evaluate(each, X, y, cv=cv, param_grid=grids.get(name), **options | untuned)
            evaluations[design][name], cv = result, result.folds
    return Comparison(evaluations, levels)


def _grids(given: Any, models: dict[str, Any], several: bool) -> dict[str, Any]:
    if given is None:
        return {}
    if not several:
        return dict.fromkeys(models, given)
    if not isinstance(given, Mapping) or not given.keys() <= models.keys():
        raise ValueError(f"param_grid must be a dict of grids by model, among {listing(models)}.")
    return dict(given)


def _shared_features(
    models: list[Any], X: Any, y: Any, designs: Mapping[str, Any], options: dict[str, Any]
) -> list[Any]:
    """One design's group or time column must not become a feature under another."""
    given = {name: options.get(name) for name in (*METADATA, "crs", "units")}
    first, *others = (read_for(cv, X, y, **given) for cv in designs.values())
    known = functools.reduce(Samples.completed_by, others, first)
    weights = {name: options.get(name) for name in WEIGHTS}
    samples = read_rows(known, models, options.get("inner_cv"), weights)
    return list(read_features(samples, None, y, all(map(reads_context, models))).columns)
