"""Build a splitter or a model from command-line options."""

import inspect
from dataclasses import asdict
from functools import partial
from typing import Any

import spatialcv as scv
from spatialcv._common import check_choice
from spatialcv.cli.options import METHODS, MODELS, OPTION_OF, Design, Modelling, Source, listed
from spatialcv.cli.wording import flag

_SPLITTERS = (
    scv.SpatialBlockCV, scv.BufferedSpatialCV, scv.BufferedLeaveOneOut, scv.NNDM, scv.KNNDM,
    scv.EnvironmentalClusterCV, partial(scv.KFold, shuffle=True),
    partial(scv.StratifiedKFold, shuffle=True), scv.GroupKFold, scv.StratifiedGroupKFold,
    scv.LeaveOneGroupOut, scv.LeaveGroupsOut, scv.HierarchicalGroupKFold, scv.TimeSeriesSplit,
    scv.ExpandingWindowCV, scv.RollingWindowCV, scv.PurgedKFoldCV, scv.CombinatorialPurgedCV,
    scv.PurgedGroupTimeSeriesSplit, scv.LeavePeriodOut, scv.SpaceTimeCV,
)  # fmt: skip
_BY_NAME: dict[str, Any] = dict(zip(METHODS[:-1], _SPLITTERS, strict=True))
_SPATIAL_OPTIONS = ("block_size", "block_shape", "blocks", "assignment")


def method_of(design: Design, source: Source, located: bool, same_period: bool) -> str:
    """The method asked for, or else the one that keeps apart all that was mentioned."""
    if design.method is not None:
        check_choice("--method", design.method, METHODS)
        return design.method
    if source.time is None or same_period:  # the map is of other places at the times that are known
        return _method_in_space(design, source, located)
    return "spacetime" if located or source.groups else _method_in_time(design)


def _method_in_space(design: Design, source: Source, located: bool) -> str:
    if design.buffer_size is not None:
        return "buffered"
    if any(getattr(design, name) for name in _SPATIAL_OPTIONS):
        return "blocks"
    if source.prediction_area is not None:
        return "knndm"
    if source.groups and not located:
        return "stratified-group" if design.stratify else "group"
    return "blocks"


def _method_in_time(design: Design) -> str:
    return "period" if design.period else "expanding" if design.step else "time"


def build_splitter(
    design: Design, source: Source, located: bool, same_period: bool, data: dict[str, Any]
) -> Any:
    """``data`` has what the splitter may take from files and columns."""
    method = method_of(design, source, located, same_period)
    given = {
        name: _number_or_text(value)
        for name, value in asdict(design).items()
        if value is not None and value is not False
    }
    unused = set(given) - {"method"}

    def build(name: str, values: dict[str, Any]) -> Any:
        arguments = {}
        if name == "knndm" and design.space != "features":  # they are then the model's alone
            data.pop("features", None)
        for key, parameter in inspect.signature(_BY_NAME[name]).parameters.items():
            option = OPTION_OF.get(key, key)
            if (value := (values | data).get(option)) is not None:
                arguments[key] = value
                unused.discard(option)
            elif parameter.default is parameter.empty:
                raise ValueError(f"--method {name} needs {flag(option)}.")
        if name.startswith("stratified"):
            unused.discard("stratify")
        return _BY_NAME[name](**arguments)

    if method == "hierarchical":
        given.setdefault("level", (data.get("hierarchy") or [None])[0])
    if method == "spacetime":
        when = _method_in_time(design)
        unused -= {"time_splits"} if when == "time" else set()
        time = build(when, given | {"n_splits": given.get("time_splits", 3)})
        unused |= {"n_splits"} & set(given)
        splitter = scv.SpaceTimeCV(build(_method_in_space(design, source, located), given), time)
    else:
        splitter = build(method, given)
    if unused:
        raise ValueError(f"{flag(min(unused))} does not apply to --method {method}. Leave it out.")
    return splitter


def _number_or_text(value: Any) -> Any:
    if isinstance(value, str) and value.replace(".", "", 1).isdecimal():
        return float(value) if "." in value else int(value)
    return value


def build_model(name: str, classify: bool, modelling: Modelling) -> Any:
    """The named model, behind steps that fill gaps, scale numbers and encode text."""
    from sklearn import compose, ensemble, impute, linear_model, neighbors, pipeline, preprocessing

    check_choice("--model", name, MODELS)
    kinds: dict[str, tuple[Any, Any]] = {
        "ridge": (linear_model.Ridge, linear_model.RidgeClassifier),
        "linear": (linear_model.LinearRegression, linear_model.LogisticRegression),
        "logistic": (linear_model.LogisticRegression, linear_model.LogisticRegression),
        # The default penalty and tolerance would flatten the rates of a rare disease.
        "poisson": (
            partial(linear_model.PoissonRegressor, alpha=0, tol=1e-10, max_iter=1000),
            None,
        ),
        "random-forest": (ensemble.RandomForestRegressor, ensemble.RandomForestClassifier),
        "gradient-boosting": (
            ensemble.HistGradientBoostingRegressor,
            ensemble.HistGradientBoostingClassifier,
        ),
        "bayesian-ridge": (linear_model.BayesianRidge, None),
        "knn": (neighbors.KNeighborsRegressor, neighbors.KNeighborsClassifier),
    }
    regressor, classifier = kinds[name]
    # Of a prevalence, only a logistic regression gains by being fitted on people.
    classify = classify or (name == "logistic" and modelling.trials is not None)
    if classify and classifier is None:
        raise ValueError(f"--model {name} is for numbers, and the target is taken as classes.")
    model = classifier() if classify else regressor()
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    numbers = pipeline.make_pipeline(
        impute.SimpleImputer(strategy="median", keep_empty_features=True),
        preprocessing.StandardScaler(),
    )
    text = preprocessing.OneHotEncoder(
        handle_unknown="ignore", max_categories=50, sparse_output=False
    )
    prepare = compose.make_column_transformer(
        (numbers, compose.make_column_selector(dtype_include="number")), remainder=text
    )
    if modelling.early_stopping and name == "gradient-boosting":
        model = scv.EarlyStopping(model.set_params(max_iter=1000))
    steps = [prepare, model]
    if modelling.select_features:
        steps = [
            scv.ForwardSelection(
                pipeline.make_pipeline(*steps), scoring=next(iter(listed(modelling.scoring)), None)
            )
        ]
    if modelling.spatial_lag is not None:
        steps.insert(0, scv.SpatialLag(modelling.spatial_lag, same_time=modelling.same_time))
    return pipeline.make_pipeline(*steps)
