"""One offline page that tells a reviewer how a model was scored, or how several compare."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spatialcv._common import listing, to_digits
from spatialcv._progress import shows_progress
from spatialcv.evaluation import printout
from spatialcv.evaluation.comparison import Comparison
from spatialcv.evaluation.result import Evaluation
from spatialcv.saving.atomic import replacing
from spatialcv.saving.layers import chosen_columns
from spatialcv.viz.errormap import error_map, places_to_draw
from spatialcv.viz.errors import plot_area, plot_error_profile, plot_errors_over_time
from spatialcv.viz.figure import plot_folds
from spatialcv.viz.methods import methods
from spatialcv.viz.models import setting
from spatialcv.viz.page import Page
from spatialcv.viz.scores import plot_comparison, plot_selection_frequency
from spatialcv.viz.style import NARROW
from spatialcv.viz.terms import glossary, joined, metric_in_words
from spatialcv.viz.verdict import STATUSES, estimate_in_words, failed_checks, failure, verdict
from spatialcv.viz.works import references

_MOST_COLUMNS = 9  # beside the first, they fit across A4
_MOST_CLASSES, _MOST_CLASSES_ACROSS = 20, 6  # in a confusion table, and in each part of it
_ROUNDING = 1e-14  # what is left of a score of 0


@shows_progress("Writing the report")
def write_report(
    result: Evaluation,
    path: str | os.PathLike[str],
    columns: Iterable[str],
    by: Any,
    importance: bool,
) -> None:
    _check_suffix(path)
    setup, extra = result.setup, chosen_columns(result.folds, columns)
    if extra is not None and setup.locations is None:
        raise ValueError("columns names the places on the map, and these rows have no locations.")
    breakdown = _breakdown(result, by)
    profile = None if setup.map_obstacle else result.error_profile()
    paragraph, frequency = methods(result, profile), result.selection_frequency
    used = {result.overall_status, *(check.status for check in result.checks.values())}
    area = None if profile is None else profile.area
    times = None if not setup.has_times else result.errors_over_time()
    page = Page.render(
        "report.html",
        title=f"Cross-validation of {setup.model_name} for {setup.subject}",
        result=result,
        failures=filter(None, [failure(result)]),
        verdict=verdict(result, profile),
        facts=printout.facts(result),
        overview=printout.overview(result),
        glossary=glossary(list(result.estimate)),
        statuses={status: meaning for status, meaning in STATUSES.items() if status in used},
        confusion=_confusion(result),
        maps=[] if area is None else plot_area(area, setup.predicted, result.positive_class),
        is_sampled_in_time=profile is not None and profile.area_has_times,
        places=None if setup.locations is None else _places(result, extra),
        times=times if times is not None and len(times) > 1 else None,
        plot_times=plot_errors_over_time,
        in_parts=_in_parts,
        breakdown=breakdown,
        importance=_importance(result) if importance else None,
        profiles=[]
        if profile is None
        else [
            plot_error_profile(profile, [against]) for against in profile.table["against"].unique()
        ],
        frequency=None if frequency is None else plot_selection_frequency(frequency),
        folds=_fold_figure(result),
        fold_tables=_in_parts(result.scores.drop(columns="note")),
        fold_notes=_fold_notes(result),
        methods=paragraph,
        references=references(paragraph),
    )
    _write(page, path)


@shows_progress("Writing the report")
def write_comparison(
    comparison: Comparison, path: str | os.PathLike[str], by: Any, importance: bool
) -> None:
    _check_suffix(path)
    names = {
        key: ", ".join(map(str, key)) if isinstance(key, tuple) else str(key)
        for key in comparison.results
    }
    results = {names[key]: result for key, result in comparison.results.items()}
    # Models under one design share its folds and its audit.
    designs = {name: next(iter(each.values())) for name, each in comparison.evaluations.items()}
    first, metric = next(iter(results.values())), comparison.metric_names[0]
    paragraphs = {name: methods(result) for name, result in results.items()}
    table, *differences = comparison.as_text_tables()
    table["audit"] = [r.overall_status.replace("_", " ") for r in results.values()]
    page = Page.render(
        "comparison.html",
        title=f"Comparison of {len(results)} evaluations for {first.setup.subject}",
        failures=_failures(designs),
        verdicts={name: _comparison_verdict(result, metric) for name, result in results.items()},
        tables=_in_parts(table, len(comparison.levels)),
        differences=differences,
        glossary=glossary(comparison.metric_names),
        figures=[plot_comparison(comparison, [name]) for name in comparison.metric_names[:4]],
        designs={name: (result, _fold_figure(result)) for name, result in designs.items()},
        breakdowns={
            name: _breakdown(result, by) for name, result in results.items() if by is not None
        },
        importances={name: _importance(result) for name, result in results.items() if importance},
        methods=paragraphs,
        references=references(" ".join(paragraphs.values())),
    )
    _write(page, path)


def _comparison_verdict(result: Evaluation, metric: str) -> str:
    if failed_checks(result):
        return "Its audit failed, so its scores are too good, and say nothing of the baseline."
    return f"{estimate_in_words(result)} {printout.verdict(result, metric_in_words(metric))}"


def _failures(designs: dict[str, Evaluation]) -> list[Any]:
    """One for all the designs that fail alike."""
    alike = defaultdict(list)
    for name, result in designs.items():
        alike[tuple(failed_checks(result).items())].append(name)
    return [
        failure(designs[names[0]], joined(names) * (len(designs) > 1))
        for findings, names in alike.items()
        if findings
    ]


def _check_suffix(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() != ".html":
        raise ValueError(
            f"A report is an .html file, not {Path(path).name!r}. "
            "For maps, use result.folds.to_file()."
        )


def _write(page: Page, path: str | os.PathLike[str]) -> None:
    with replacing(path) as draft:
        draft.write_text(page.html, "utf-8")


def _fold_figure(result: Evaluation) -> Any:
    return plot_folds(result.folds, [], None, True, NARROW)


def _importance(result: Evaluation) -> dict[str, Any]:
    found = result.importance()
    return {"figure": found.plot(), "table": printout.to_their_digits(found).reset_index()}


def _breakdown(result: Evaluation, by: Any) -> list[pd.DataFrame]:
    if by is None:
        return []
    scores = result.scores_by(by)
    own = scores.loc[:, ~scores.columns.str.startswith("baseline_")]
    return _in_parts(
        own.rename_axis([name or "label" for name in own.index.names]).reset_index(),
        own.index.nlevels,
    )


def _confusion(result: Evaluation) -> list[pd.DataFrame] | None:
    if not 0 < len(result.setup.classes or ()) <= _MOST_CLASSES:
        return None
    counts = result.confusion().round(1)
    counts = counts.rename(columns="predicted {}".format).rename_axis(columns=None)
    counts = counts.assign(all=counts.sum(axis=1).round()).rename(index=str)
    return [part.reset_index() for part in _split_columns(counts, _MOST_CLASSES_ACROSS)]


def _places(result: Evaluation, extra: pd.DataFrame | None) -> dict[str, Any]:
    every, rows = result.errors_by_place(), result.setup.locations
    assert rows is not None
    errors, worst = places_to_draw(every)
    signed = len(result.setup.classes or ()) <= 2
    names = {"group": errors["group"].fillna("several")} if "group" in errors else {}
    names |= {} if extra is None else dict(extra.iloc[errors["row"]].items())
    axes = ("longitude", "latitude") if rows.in_degrees else ("x", "y")
    names |= {"row": errors["row"]} if errors["n_test"].max() == 1 or not names else {}
    names |= {axis: errors[own].map("{:.7g}".format) for axis, own in zip(axes, "xy", strict=True)}
    names["predictions"] = errors["n_test"]
    names |= {name: errors[name].map(to_digits) for name in ("rmse", "bias")[: 1 + signed]}
    table = pd.DataFrame({name: np.asarray(values) for name, values in names.items()})
    data = error_map(errors, table, rows, signed) | {
        "title": f"Errors in predicting {result.setup.subject}"
    }
    if len(errors) < len(every):
        data["remarks"].append(f"{len(errors):,} of the {len(every):,} places are drawn.")
    return {"data": data, "worst": table.iloc[worst].astype(str)}


def _in_parts(table: pd.DataFrame, n_labels: int = 1) -> list[pd.DataFrame]:
    """Tables narrow enough for a sheet of paper, each with the columns that label the lines."""
    labels, rest = table.iloc[:, :n_labels], table.iloc[:, n_labels:].copy()
    for name, column in rest.select_dtypes(float).items():
        rest[name] = column.mask(column.abs() < _ROUNDING, 0).map(to_digits)
    return [pd.concat([labels, part], axis=1) for part in _split_columns(rest, _MOST_COLUMNS)]


def _split_columns(table: pd.DataFrame, most: int) -> list[pd.DataFrame]:
    """As few parts as have at most so many columns, all about equally wide."""
    width = table.shape[1]
    return [table.iloc[:, part] for part in np.array_split(np.arange(width), -(-width // most))]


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
