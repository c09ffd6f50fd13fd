"""The name of each metric in a sentence, and what it means."""

import re

_FOUND = "the share of the events that the model called"
#: For each metric: its name in words and its meaning.
_METRICS = {
    "rmse": (
        "root mean square error",
        "the typical size of an error, in which large ones count more",
    ),
    "mae": ("mean absolute error", "the average size of an error"),
    "mse": ("mean squared error", "the average of the errors' squares"),
    "r2": (
        "R²",
        "the share of the variance that is explained; 1 is perfect, and 0 no better than the mean",
    ),
    "bias": ("bias", "the mean of predicted less observed; 0 is best"),
    "slope": ("slope", "that of observed on predicted; under 1, the predictions are too extreme"),
    "spatial_r2": ("spatial R²", "the R² of the places' long-term means"),
    "temporal_r2": ("temporal R²", "the R² of the departures from each place's mean"),
    "poisson_deviance": (
        "mean Poisson deviance",
        "the misfit of the counts; chance alone gives about 1",
    ),
    "binomial_deviance": (
        "mean binomial deviance",
        "the misfit of a survey's count; chance alone gives about 1",
    ),
    "crps": (
        "continuous ranked probability score",
        "the mean absolute error of the model's whole distribution",
    ),
    "coverage": ("coverage", "the share of the observations within the model's own 90% interval"),
    "interval_score": (
        "interval score",
        "the width of the model's own 90% interval, plus 20 times any miss",
    ),
    "roc_auc": (
        "area under the ROC curve",
        "the chance that an event scores above another row; 0.5 is guessing",
    ),
    "average_precision": (
        "average precision",
        "the precision over all thresholds; guessing gives the events' share",
    ),
    "log_loss": (
        "log loss",
        "the mean of minus the logarithm of the true class's probability; less is better",
    ),
    "brier": ("Brier score", "the mean squared error of the probabilities"),
    "accuracy": ("accuracy", "the share of the rows whose class was predicted rightly"),
    "balanced_accuracy": ("balanced accuracy", "the mean of each class's accuracy"),
    "precision": ("precision", "the share of the rows called events that were events"),
    "recall": ("recall", _FOUND),
    "sensitivity": ("sensitivity", _FOUND),
    "specificity": (
        "specificity",
        "the share of the rows without the event that were not called events",
    ),
    "f1": ("F1 score", "the harmonic mean of precision and recall"),
    "boyce": (
        "continuous Boyce index",
        "how steadily presences grow denser as the score rises, from -1 to 1",
    ),
    "tss": ("true skill statistic", "sensitivity plus specificity, less 1; 0 is guessing"),
}


def metric_in_words(name: str) -> str:
    if name == "score" or "<" in name:
        return "custom score (more is better)"
    return (
        _METRICS[name][0]
        if name in _METRICS
        else re.sub("^neg ", "negated ", name.replace("_", " "))
    )


def meaning(name: str) -> str:
    """To follow the metric's name and a comma."""
    return _METRICS[name][1] if name in _METRICS else "a score of the analyst's choosing"


def glossary(names: list[str]) -> dict[str, str]:
    return {name: f"The {metric_in_words(name)}: {meaning(name)}." for name in names}


def joined(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
