"""Score one model under several designs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from spatialcv._common import readable
from spatialcv.evaluation.learner import classifies
from spatialcv.evaluation.result import Evaluation
from spatialcv.evaluation.scoring import evaluate
from spatialcv.rows.columns import source_columns
from spatialcv.rows.features import feature_table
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
        """Pooled scores. ``optimism`` is how much better random folds look on the first metric."""
        random = self.results[RANDOM]
        first = random.metrics[0]
        rows = {
            name: {
                "folds": len(result.folds),
                "mean_train": round(result.scores["n_train"].mean()),
                **result.pooled,
                f"baseline_{first.name}": result.baseline[first.name],
                "optimism": first.gain(random.pooled[first.name])
                - first.gain(result.pooled[first.name]),
            }
            for name, result in self.results.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("design")

    def plot(self) -> "Figure":
        """Each design's pooled score, its folds' scores and its baseline."""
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
    if options.get("features") is None and isinstance(X, pd.DataFrame):
        # One design's group or time column must not become a feature under another.
        given = {name: options.get(name) for name in (*METADATA, "crs", "units")}
        aside = [c for cv in designs.values() for c in read_for(cv, X, y, **given).aside]
        aside += source_columns("sample_weight", options.get("sample_weight"), X)
        options["features"] = list(feature_table(Samples(len(X), X, aside=tuple(aside))).columns)
    random = (StratifiedKFold if classifies(model) else KFold)(5, shuffle=True)
    designs = {RANDOM: random, **designs}
    return Comparison(
        {name: evaluate(model, X, y, cv=cv, **options) for name, cv in designs.items()}
    )
