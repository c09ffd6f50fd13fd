"""Score several models on the same folds, or one model under several designs."""

import functools
import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from spatialcv._common import listing, readable
from spatialcv._progress import shows_progress
from spatialcv.evaluation.contender import Contender
from spatialcv.evaluation.printout import to_their_digits, with_interval
from spatialcv.evaluation.result import Evaluation
from spatialcv.evaluation.study import WEIGHTS, Study, settle_roles
from spatialcv.fitting.models import model_name, reads_context
from spatialcv.fitting.task import read_features
from spatialcv.folds.result import Folds
from spatialcv.predictions.asking import classifies
from spatialcv.rows.frames import as_pandas, own_copy
from spatialcv.rows.samples import METADATA, Samples
from spatialcv.splitters.adapters import read_for
from spatialcv.splitters.rows import KFold, StratifiedKFold
from spatialcv.typing import Column, Columns, Estimator, FilePath, Splits, Table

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
        first, *others = (result.pooled for result in self.results.values())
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
                    gain = next(m.gain for m in result.setup.metrics if m.name == name)
                    random = self.evaluations[RANDOM][model]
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

    def to_file(
        self, path: FilePath, *, scores_by: Columns | None = None, importance: bool = False
    ) -> None:
        """Write a report of them all, as one .html page, with the options of an evaluation's."""
        from spatialcv.viz.report import write_comparison

        write_comparison(self, path, scores_by, importance)

    def as_text_tables(self) -> list[pd.DataFrame]:
        """``table``, and the differences on the first metric, in the digits that they support."""
        table, first = self.table.reset_index(), self.metric_names[0]
        for column in table.columns[len(self.levels) + 2 :]:
            metric = column if column in self.metric_names else first
            scores = zip(self.results.values(), table[column], strict=True)
            table[column] = [with_interval(result, metric, value)[0] for result, value in scores]
        tables = [table]
        if "model" in self.levels and len(pairs := self.differences):
            tables.append(
                to_their_digits(pairs[pairs["metric"] == first].fillna({"better": "unclear"}))
            )
        return [readable(table) for table in tables]

    def __repr__(self) -> str:
        return "\n\n".join(table.to_string(index=False) for table in self.as_text_tables())

    def _repr_html_(self) -> str:
        return "".join(table.to_html(index=False, border=0) for table in self.as_text_tables())


def _difference(name: str, pair: dict[str, Evaluation]) -> dict[str, Any]:
    (a, first), (b, second) = pair.items()
    paired = first.versus(second, name).iloc[0]
    better = (a if paired["lead"] > 0 else b) if paired["is_clear"] else None
    return paired[["difference", "low", "high"]].to_dict() | {"better": better}


@shows_progress("Comparing")
def compare(
    model: Estimator | Mapping[str, Estimator],
    X: Table,
    y: Column,
    designs: Splits | Mapping[str, Splits] | None = None,
    **options: Any,
) -> Comparison:
    """Score several models on the same folds, or one under several designs, or both.

    Models are compared by their paired differences, which are far more precise than the models' own
    intervals suggest. Under each design, all the models are scored with the same weights for the
    prediction area. Designs are set beside random 5-fold, to show how much that flatters.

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
        ValueError: If classifiers and regressors are mixed, without ``trials``.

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
    has_trials = options.get("trials") is not None  # both kinds then predict a prevalence
    kinds = {classifies(each) and not has_trials for each in models.values()}
    if len(kinds) != 1:
        raise ValueError("model must be an estimator, or a dict of regressors or of classifiers.")
    is_list = isinstance(designs, list | tuple) and any(hasattr(cv, "split") for cv in designs)
    if designs is None or is_list or (isinstance(designs, Mapping) and not designs):
        raise ValueError(
            "designs must be one splitter, or a dict of names and splitters such as "
            '{"blocks": SpatialBlockCV(), "buffered": BufferedSpatialCV()}.'
        )
    levels = ("design",) * (isinstance(designs, Mapping) or not several) + ("model",) * several
    if not isinstance(designs, Mapping):
        designs = {
            designs.method if isinstance(designs, Folds) else type(designs).__name__: designs
        }
    grids = _grids(options.pop("param_grid", None), models, several)
    baseline, scoring, n_jobs = (options.pop(k, None) for k in ("baseline", "scoring", "n_jobs"))
    if (inner_cv := options.get("inner_cv")) is not None and not grids:
        raise ValueError("inner_cv has nothing to tune. Pass param_grid too, or leave it out.")
    contenders = {
        name: Contender.read(m, grids.get(name), baseline, has_trials) for name, m in models.items()
    }
    variants = [variant for each in contenders.values() for variant in each.variants]
    X = own_copy(X)
    if options.get("features") is None and isinstance(as_pandas(X), pd.DataFrame):
        options["features"] = _shared_features(variants, X, y, designs, options)
    if "design" in levels:
        random = StratifiedKFold if kinds == {True} else KFold
        designs = {RANDOM: random(5, shuffle=True), **designs}

    evaluations = {}
    for design, cv in designs.items():
        study = replace(
            Study.read(variants, X, y, cv, **options),
            compared_models=tuple(map(str, models)),
            compared_designs=tuple(map(str, designs)),
        )
        evaluations[design] = {
            name: Evaluation(study, contender.run(study, scoring, inner_cv, n_jobs))
            for name, contender in contenders.items()
        }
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
    samples = settle_roles(known, models, options.get("inner_cv"), weights)
    return list(read_features(samples, None, y, all(map(reads_context, models))).columns)
