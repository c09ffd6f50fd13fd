"""Score one model under several designs."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from spatialcv._common import readable
from spatialcv.evaluation.result import Evaluation
from spatialcv.evaluation.scoring import evaluate, read_rows
from spatialcv.evaluation.task import classifies, read_features
from spatialcv.rows.frames import as_pandas
from spatialcv.rows.samples import METADATA, Samples
from spatialcv.splitters.adapters import read_for
from spatialcv.splitters.rows import KFold, StratifiedKFold

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RANDOM = "random k-fold"


@dataclass(frozen=True, repr=False)
class Comparison:
    """The same model under each design.

    Attributes:
        results: Each design's ``Evaluation``, random k-fold first.
    """

    results: dict[str, Evaluation]

    @property
    def table(self) -> pd.DataFrame:
        """The estimates. ``optimism`` is how much better random folds look on the first metric."""
        random = self.results[RANDOM]
        first = random.metrics[0]
        rows = {
            name: {
                "folds": len(result.folds),
                "mean_train": round(result.scores["n_train"].mean()),
                **result.estimate,
                f"baseline_{first.name}": result.baseline[first.name],
                "optimism": first.gain(random.estimate[first.name])
                - first.gain(result.estimate[first.name]),
            }
            for name, result in self.results.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("design")

    def plot(self) -> "Figure":
        """Each design's estimate, its folds' scores and its baseline."""
        from spatialcv.viz.charts import plot_comparison

        return plot_comparison(self)

    def __repr__(self) -> str:
        return readable(self.table.reset_index()).to_string(index=False)

    def _repr_html_(self) -> str:
        return readable(self.table.reset_index()).to_html(index=False, border=0)


def compare(model: Any, X: Any, y: Any, designs: Mapping[str, Any], **options: Any) -> Comparison:
    """Run ``evaluate`` under each design, and under random 5-fold, to show the optimism.

    Args:
        designs: Splitters by name. One named ``"random k-fold"`` replaces the default.
        **options: Any other arguments of ``evaluate``.
    """
    if not isinstance(designs, Mapping) or not designs:
        raise ValueError(
            'designs must be a dict of names and splitters, such as {"blocks": SpatialBlockCV()}.'
        )
    if options.get("features") is None and isinstance(as_pandas(X), pd.DataFrame):
        # One design's group or time column must not become a feature under another.
        given = {name: options.get(name) for name in (*METADATA, "crs", "units")}
        first, *others = (read_for(cv, X, y, **given) for cv in designs.values())
        weights = {name: options.get(name) for name in ("sample_weight", "score_weight")}
        known = functools.reduce(Samples.completed_by, others, first)
        samples = read_rows(known, [model], options.get("inner_cv"), weights)
        options["features"] = list(read_features(samples, None, y).columns)
    random = (StratifiedKFold if classifies(model) else KFold)(5, shuffle=True)
    designs = {RANDOM: random, **designs}
    return Comparison(
        {name: evaluate(model, X, y, cv=cv, **options) for name, cv in designs.items()}
    )
