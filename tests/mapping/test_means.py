"""Means of rows, their intervals, the chance of exceeding a limit, and bounds that are possible."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import r2_score

import spatialcv as scv
from tests.helpers import frame, lattice, square

COLUMNS = ["predicted", "low", "high", "expected_error"]


def landscape(seed):
    """A skewed outcome, with a smooth part that no feature explains."""
    rng, xy = np.random.default_rng(seed), lattice(50, 2.0)
    waves = np.cos(xy @ rng.normal(0, 0.12, (2, 30)) + rng.uniform(0, 7, 30)).sum(axis=1) / 4
    f, noise = rng.normal(size=(2, len(xy)))
    zone = (xy[:, 0] // 20 * 5 + xy[:, 1] // 20).astype(int)
    cells = frame(xy, f=f, y=np.exp(1 + 0.3 * (f + waves + noise)), zone=zone)
    return cells.sample(300, random_state=seed), cells


def evaluated(rows, model=None, target="y", **options):
    options = {"features": ["f"], "cv": scv.KFold(shuffle=True)} | options
    return scv.evaluate(Ridge() if model is None else model, rows, target, **options)


@pytest.fixture(scope="module")
def study():
    sample, cells = landscape(0)
    return evaluated(sample), cells


def test_intervals_hold_and_beat_averaged_bounds():
    held, widths = [], []
    for seed in range(8):
        sample, cells = landscape(seed)
        result, truth = evaluated(sample), cells.groupby("zone")["y"].mean()
        means, mapped = result.predict_mean(cells, "zone"), result.predict(cells)
        held.append(truth.between(means["low"], means["high"]).mean())
        widths.append(
            (means["high"] - means["low"]).mean() / (mapped["high"] - mapped["low"]).mean()
        )
    assert 0.85 < np.mean(held) < 0.98 and np.mean(widths) < 0.65


def test_the_mean_of_one_row_is_its_prediction(study):
    result, cells = study
    alone = result.predict_mean(cells[:40], np.arange(40), 0.8, threshold=3)
    mapped = result.predict(cells[:40], 0.8, threshold=3)
    for name in [*COLUMNS, "probability_above"]:
        np.testing.assert_allclose(alone[name], mapped[name], rtol=1e-9, atol=1e-7)


def test_weights_gaps_and_order(study):
    result, cells = study
    cells = cells.assign(
        people=np.arange(len(cells)) % 7.0, f=cells["f"].where(cells.index % 10 > 0)
    )
    cells.loc[cells["zone"] == 3, "people"] = 0
    means, mapped = result.predict_mean(cells, "zone", weights="people"), result.predict(cells)
    people = cells["people"].where(mapped["predicted"].notna())
    for name, column in (("predicted", "predicted"), ("share_inside", "inside")):
        sums = (people * mapped[column]).groupby(cells["zone"]).sum()
        np.testing.assert_allclose(means[name], sums / people.groupby(cells["zone"]).sum())
    assert means["n_missing"].tolist() == cells["f"].isna().groupby(cells["zone"]).sum().tolist()
    shuffled = cells.sample(frac=1, random_state=0).eval("people = 1000 * people")
    pd.testing.assert_frame_equal(result.predict_mean(shuffled, "zone", weights="people"), means)


def test_another_crs_gives_the_same(study):
    result, cells = study
    moved = result.predict_mean(cells.to_crs(4326), "zone")
    np.testing.assert_allclose(moved, result.predict_mean(cells, "zone"), rtol=0.03)


def test_the_chance_is_that_of_the_interval(study):
    result, cells = study
    for ask in (
        lambda **more: result.predict(cells[:1], **more).iloc[0],
        lambda **more: result.predict_mean(cells, "zone", **more).iloc[0],
    ):
        found = [ask(threshold=ask()[end])["probability_above"] for end in ("low", "high")]
        assert found == pytest.approx([0.95, 0.05], abs=1e-6)
        assert ask(threshold=-1)["probability_above"] == 1
        assert ask(threshold=1e6)["probability_above"] < 1e-4
    chance = result.predict(cells, threshold=3)["probability_above"]
    thirds = pd.DataFrame({"said": chance, "was": cells["y"] > 3}).groupby(chance // 0.34).mean()
    np.testing.assert_allclose(thirds["said"], thirds["was"], atol=0.08)


def test_cadmium_is_bounded_on_a_scale_that_suits_it(meuse, meuse_grid):
    model = ExtraTreesRegressor(20, min_samples_leaf=3, random_state=0)
    mapped = evaluated(meuse, model, "cadmium", features=["dist"]).predict(meuse_grid)
    assert mapped["low"].min() >= 0 and (mapped["low"] > 0).mean() > 0.8
    assert (mapped["high"] + mapped["low"] - 2 * mapped["predicted"]).mean() > 0


@pytest.mark.parametrize(
    ("make", "least", "most"),
    [
        (lambda y: np.floor(y / 3), 0, np.inf),
        (lambda y: np.clip(y / 4 - 0.3, 0, 1), 0, 1),
        (lambda y: -y, -np.inf, 0),
    ],
)
def test_no_bound_passes_a_limit_that_no_observation_did(make, least, most):
    sample, cells = landscape(1)
    result, far = evaluated(sample.assign(y=make(sample["y"]))), cells.assign(f=5 * cells["f"])
    for found in (result.predict(far), result.predict_mean(far, far["f"].round())):
        assert least <= found["low"].min() and found["high"].max() <= most
        assert (found["low"] <= found["high"]).all()


def test_a_constant_target():
    sample, cells = landscape(0)
    result = evaluated(sample.assign(y=2.0), DummyRegressor(), scoring="rmse")
    means = result.predict_mean(cells, "zone", threshold=1)
    np.testing.assert_allclose(
        means[[*COLUMNS, "probability_above"]], [[2, 2, 2, 0, 1]] * 25, atol=1e-6
    )


@pytest.mark.parametrize("people", [13_000, 100_000])
def test_counts_carry_their_own_noise(tracts, people):
    options = {"features": ["PCTAGE65P"], "exposure": "POP8", "cv": scv.SpatialBlockCV()}
    result = evaluated(tracts, PoissonRegressor(), "Cases", **options)
    found = result.predict(tracts.assign(POP8=people))
    low, high = stats.poisson(found["predicted"]).interval(0.9)
    assert (found["low"] <= low).all() and (found["high"] >= high).all() and found["low"].min() >= 0


def test_rates_are_weighted_by_their_exposure():
    sample, cells = landscape(2)
    rng = np.random.default_rng(0)
    cells["people"] = rng.integers(50, 2000, len(cells))
    cells["cases"] = rng.poisson(cells["y"] * cells["people"] / 500)
    result = evaluated(
        cells.loc[sample.index], PoissonRegressor(alpha=0), "cases", exposure="people"
    )
    mapped, means = result.predict(cells), result.predict_mean(cells, "zone")
    totals = (
        cells.assign(said=mapped["predicted"]).groupby("zone")[["said", "cases", "people"]].sum()
    )
    np.testing.assert_allclose(means["predicted"], totals["said"] / totals["people"])
    assert (totals["cases"] / totals["people"]).between(means["low"], means["high"]).mean() >= 0.8
    assert 0.88 < cells["cases"].between(mapped["low"], mapped["high"]).mean() < 0.97
    with pytest.raises(ValueError, match="would count twice"):
        result.predict_mean(cells, "zone", weights="people")
    alone = result.predict_mean(cells[:20], np.arange(20))[COLUMNS]
    np.testing.assert_allclose(alone.mul(cells["people"][:20], axis=0), mapped[COLUMNS][:20])


def test_two_classes_give_the_share_of_the_event():
    sample, cells = landscape(3)
    labelled = sample.assign(y=np.where(sample["y"] > 3.5, "ill", "well"))
    result = evaluated(labelled, LogisticRegression(), positive_class="ill")
    means = result.predict_mean(cells, "zone", threshold=0.3)
    chance = result.predict(cells)["probability_ill"]
    np.testing.assert_allclose(means["predicted"], chance.groupby(cells["zone"]).mean())
    truth = (cells["y"] > 3.5).groupby(cells["zone"]).mean()
    assert truth.between(means["low"], means["high"]).mean() >= 0.8
    assert means["low"].min() >= 0 and (means["high"] - means["low"]).mean() < 0.6
    with pytest.raises(ValueError, match="each class's probability"):
        result.predict(cells, threshold=0.3)
    with pytest.raises(ValueError, match="positive_class"):
        evaluated(labelled, LogisticRegression(), scoring="accuracy").predict_mean(cells, "zone")
    three = evaluated(sample.assign(y=sample["zone"] % 3), LogisticRegression())
    for ask in (lambda: three.predict_mean(cells, "zone"), lambda: three.scores_of_means("zone")):
        with pytest.raises(ValueError, match="y has 3 classes"):
            ask()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"by": "county"}, "by names 'county'"),
        ({"weights": "f"}, "weights is negative"),
        ({"weights": "geometry"}, "one column of numbers"),
        ({"threshold": "35"}, "one number"),
        ({"level": 90}, "level must be a share"),
        ({"timestamps": "2020-01-01"}, "evaluate needs timestamps="),
        ({"new": pd.DataFrame({"f": [1.0], "zone": 1})}, "needs the new rows' locations"),
    ],
)
def test_mistakes(study, change, message):
    result, cells = study
    with pytest.raises(ValueError, match=message):
        result.predict_mean(**{"new": cells, "by": "zone"} | change)


@pytest.mark.parametrize("by", ["zone", "20 m"])
def test_scores_of_means(by):
    rng, corners = np.random.default_rng(0), np.array([[0.0, 0], [99.99, 99.99]])
    xy = np.vstack([corners, square(200)])
    zone = xy[:, 0] // 20 * 5 + xy[:, 1] // 20
    rows = frame(xy + np.array([500_000, 0]), f=rng.normal(size=len(xy)), zone=zone)
    result = evaluated(rows.assign(y=rows["f"] + rng.normal(size=len(xy))), LinearRegression())
    lines = result.predictions
    means = lines.groupby(zone[lines["row"]])[["observed", "predicted", "residual"]].mean()
    found = result.scores_of_means(by)
    assert found["rmse"] == pytest.approx(np.sqrt(np.mean(means["residual"] ** 2)))
    assert found["r2"] == pytest.approx(r2_score(means["observed"], means["predicted"]))


@pytest.mark.parametrize(
    "model", [Ridge(), ExtraTreesRegressor(20, min_samples_leaf=5, random_state=0)]
)
@pytest.mark.parametrize(("most", "limit"), [(np.inf, 0), (np.inf, 1), (1, 0), (1, 0.999)])
@pytest.mark.slow
def test_values_that_are_often_at_a_limit(model, most, limit):
    said, was, held = [], [], []
    for seed in range(10):
        sample, cells = landscape(seed)
        cells["y"] = np.clip(cells["y"] - 3, 0, most)
        result = evaluated(cells.loc[sample.index], model)
        mapped, means = result.predict(cells, threshold=limit), result.predict_mean(cells, "zone")
        said += [*mapped["probability_above"]]
        was += list(cells["y"] > limit)
        held += [*cells.groupby("zone")["y"].mean().between(means["low"], means["high"])]
        assert cells["y"].between(mapped["low"], mapped["high"]).mean() > 0.88
    thirds = pd.DataFrame({"said": said, "was": was}).groupby(pd.qcut(said, 3, labels=False)).mean()
    np.testing.assert_allclose(thirds["said"], thirds["was"], atol=0.05)
    assert np.mean(held) > 0.8
    alone = result.predict_mean(cells[:30], np.arange(30), threshold=limit)
    for name in [*COLUMNS, "probability_above"]:
        np.testing.assert_allclose(alone[name], mapped[name][:30], atol=1e-6)


def test_few_places_are_warned_of():
    sample, cells = landscape(0)
    few = sample.set_geometry(sample.geometry.array[np.arange(len(sample)) % 3])
    with pytest.warns(UserWarning, match="rest on 3 tested places"):
        evaluated(few).predict_mean(cells, "zone")
