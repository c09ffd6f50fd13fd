"""Whether the intervals of means hold: python -m benchmarks.means SECTION [FILE OR FOLDER] [SEED]

``zones`` takes the folder of benchmarks.landscapes, and ``periods`` a file of ERA5's hourly
temperatures. ``stations`` needs nothing more.
"""

import sys
import warnings
from itertools import chain, product
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import xarray
from joblib import Parallel, delayed
from scipy.optimize import nnls
from scipy.spatial.distance import pdist
from scipy.stats import norm
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline

import spatialcv as scv
from benchmarks import sampling
from benchmarks.common import header, row
from benchmarks.landscapes import LEVEL, MODELS, interval_score

DATA = Path(__file__).parents[1] / "data"
TRIED = ("forest", "ridge", "boosting")
NORMAL = norm.ppf((1 + LEVEL) / 2)


def judged(low, high, truth):
    low, high, truth = map(np.asarray, (low, high, truth))
    held = 100 * np.mean((low <= truth) & (truth <= high))
    return {"held": held, "score": interval_score(low, high, truth)}


def in_parallel(trial, *choices):
    return pd.DataFrame(chain(*Parallel(-1)(delayed(trial)(*case) for case in product(*choices))))


def zoned(path):
    cells = sampling.load(path)
    xy = cells[["x", "y"]].to_numpy()
    zones = {k: KMeans(k, n_init=1, random_state=0).fit_predict(xy) for k in (1, 10, 50, 250)}
    return path.stem, cells, zones


def variogram_of(xy, z):
    """The sill and range of an exponential, fitted by moments to all pairs of residuals."""
    distance, products = pdist(xy), np.outer(z, z)[np.triu_indices(len(z), 1)]
    where = np.geomspace(distance.max() / 400, distance.max() / 2, 20).searchsorted(distance)
    pairs, distance, products = (np.bincount(where, v) for v in (None, distance, products))
    trust, fits = np.sqrt(pairs.clip(1)), []
    for reach in distance.max() / pairs[-1] * np.geomspace(0.005, 1, 20):
        shape = np.exp(-distance / pairs.clip(1) / reach) * trust * (pairs > 0)
        (sill,), misfit = nnls(shape[:, None], products / trust)
        fits.append((misfit, min(sill, 1), reach))
    return min(fits)[1:]


def variogram_deviations(cells, zone, error, sill, reach):
    """Of each zone's mean, from the correlation between up to 200 of its cells."""
    xy, found = cells[["x", "y"]].to_numpy(), []
    for own in pd.Series(zone).groupby(zone).indices.values():
        between = sill * np.exp(-pdist(xy[own[:200]]) / reach).mean() if len(own) > 1 else 0
        alone = np.sum(error[own] ** 2)
        found.append(np.sqrt(alone + (error[own].sum() ** 2 - alone) * between) / len(own))
    return np.array(found)


def zone_trial(zoning, design, seed):
    warnings.simplefilter("ignore")
    (landscape, cells, zones), name = zoning, ("forest", *TRIED)[seed % 4]
    sample = cells.iloc[sampling.draw(cells, design, np.random.default_rng(seed))]
    features, known = (
        list(cells.columns.drop("response")),
        {"coordinates": ["x", "y"], "units": "m"},
    )
    area = cells.sample(2000, random_state=seed)[features]
    cv = scv.recommend_cv(sample, "response", prediction_area=area, **known).splitter
    result = scv.evaluate(MODELS[name], sample, "response", cv=cv, features=features, **known)
    mapped, tested = result.predict(cells), result.predictions
    # The rival gets our own expected errors, so that only the covariance differs.
    z = tested["residual"].to_numpy() / result._map.out_of_fold()["expected_error"]
    fitted = variogram_of(sample[["x", "y"]].to_numpy()[tested["row"]], z / z.std())
    about = {"model": name, "design": design, "landscape": landscape}
    lines, error = [], mapped["expected_error"].to_numpy()
    for k, zone in zones.items():
        truth, ours = cells["response"].groupby(zone).mean(), result.predict_mean(cells, zone)
        averaged = mapped[["low", "high"]].groupby(zone).mean()
        ends = {
            "ours": (ours["low"], ours["high"]),
            "averaged": (averaged["low"], averaged["high"]),
        }
        for rival, (sill, reach) in (("variogram", fitted), ("independent", (0, 1))):
            half = NORMAL * variogram_deviations(cells, zone, error, sill, reach)
            ends[rival] = ours["predicted"] - half, ours["predicted"] + half
        lines += [about | {"k": k, "way": way} | judged(*two, truth) for way, two in ends.items()]
    for share in (0.5, 0.9):
        limit = cells["response"].quantile(share)
        chance = result.predict(cells[:3000], threshold=limit)["probability_above"]
        fifths = pd.DataFrame({"said": chance, "was": cells["response"][:3000] > limit})
        for fifth, own in fifths.groupby((5 * chance).astype(int).clip(upper=4)):
            sums = own.sum().to_dict() | {"n": len(own)}
            lines.append(about | {"way": "chance", "share": share, "fifth": fifth} | sums)
    return lines


def zones(folder, first_seed=0):
    seeds = range(int(first_seed), int(first_seed) + 12)
    found = in_parallel(
        zone_trial, map(zoned, sorted(Path(folder).glob("*.parquet"))), sampling.DESIGNS, seeds
    )
    scores = found.pivot_table("score", ["k", "landscape"], "way")
    ratios = scores.div(scores["variogram"], axis=0).groupby("k").mean()
    held, ours = found.pivot_table("held", "k", "way"), found[found["way"] == "ours"]
    header("90% interval", "The whole area", "10 zones", "50 zones", "250 zones")
    for way in ("averaged", "independent", "variogram", "ours"):
        row(way, *(f"{h:.1f}% ({r:.2f})" for h, r in zip(held[way], ratios[way], strict=True)))
    for part in ("design", "model", "landscape"):
        for label, shares in ours.pivot_table("held", part, "k").iterrows():
            row(f"ours, {label}", *(f"{share:.1f}%" for share in shares))
    sums = found.groupby(["share", "fifth", "landscape"])[["said", "was", "n"]].sum()
    gaps = 100 * (sums["said"] - sums["was"]) / sums["n"]
    header(
        "Chance less the true share (mean size)", *(f"{20 * k}-{20 * k + 20}%" for k in range(5))
    )
    for share, own in gaps.groupby("share"):
        fifths = [each for _, each in own.groupby("fifth")]
        row(f"Quantile {share}", *(f"{g.mean():+.1f} ({g.abs().mean():.1f})" for g in fifths))


def cube_rows(path):
    """Every cell on every day, with its true value as ``truth``."""
    if path.suffix == ".nc":
        cube = xarray.open_dataset(path, decode_coords="all").drop_vars("aod").rename(ctm="truth")
        crs = cube["crs"].attrs["crs_wkt"]
    else:
        hourly = xarray.open_dataset(path, engine="cfgrib", indexpath="")["t2m"]
        cube, crs = hourly.resample(time="1D").max().to_dataset(name="truth"), 4326
        cube = cube.rename(longitude="x", latitude="y")
    rows = cube.reset_coords(drop=True).to_dataframe().dropna().reset_index()
    rows["cell"], rows["day"] = rows.groupby(["x", "y"]).ngroup(), rows.groupby("time").ngroup()
    return geopandas.GeoDataFrame(rows, geometry=geopandas.points_from_xy(rows.x, rows.y), crs=crs)


def period_trial(cube, every, seed):
    warnings.simplefilter("ignore")
    (source, rows), rng, name = cube, np.random.default_rng(seed), ("forest", *TRIED)[seed % 4]
    features = list(rows.columns.drop(["truth", "time", "cell", "day", "geometry"]))
    monitors = rng.choice(rows["cell"].max() + 1, 60, replace=False)
    sample = rows[rows["cell"].isin(monitors) & ((rows["day"] + rows["cell"]) % every == 0)]
    places, known = rows.drop_duplicates("cell"), {"groups": "cell"}
    cv = scv.recommend_cv(sample, "truth", prediction_area=places.geometry, **known).splitter
    model = make_pipeline(scv.SpatialLag(same_time=True), MODELS[name])
    result = scv.evaluate(
        model, sample, "truth", cv=cv, features=features, timestamps="time", **known
    )
    rows = rows[rows["day"] < 28].assign(week=lambda rows: rows["day"] // 7)
    district = KMeans(20, n_init=1, random_state=0).fit_predict(places[["x", "y"]])
    rows["zone"] = rows["cell"].map(pd.Series(district, places["cell"]))
    rows, lines = rows.join(result.predict(rows)[["low", "high"]]), []
    for label, by in {
        "One place, 1 day": ["cell", "day"],
        "One place, 7 days": ["cell", "week"],
        "One place, 28 days": ["cell"],
        "20 zones, 1 day": ["zone", "day"],
        "20 zones, 7 days": ["zone", "week"],
        "20 zones, 28 days": ["zone"],
    }.items():
        ours, plain = (
            result.predict_mean(rows, by),
            rows.groupby(by)[["low", "high", "truth"]].mean(),
        )
        about = {"cube": source, "every": every, "mean": label, "model": name}
        averaged = judged(plain["low"], plain["high"], plain["truth"])["score"]
        lines.append(
            about | judged(ours["low"], ours["high"], plain["truth"]) | {"averaged": averaged}
        )
    return lines


def periods(era5, first_seed=0):
    seeds = range(int(first_seed), int(first_seed) + 12)
    cubes = [(path.stem, cube_rows(path)) for path in (DATA / "atlanta_2004_06.nc", Path(era5))]
    found = in_parallel(period_trial, cubes, (1, 3), seeds)
    means = found.groupby(["mean", "cube", "every"], sort=False)[
        ["held", "score", "averaged"]
    ].mean()
    header("90% interval", "Atlanta", "Atlanta, 1 day in 3", "ERA5", "ERA5, 1 day in 3")
    for label, own in means.groupby("mean", sort=False):
        row(label, *(f"{held:.1f}% ({ours / theirs:.2f})" for held, ours, theirs in own.to_numpy()))
    print(found.pivot_table("held", "model", "mean").round(1).to_string())


def station_trial(name, every, part):
    warnings.simplefilter("ignore")
    rows = scv.read_samples(DATA / "pm10_germany_2005.csv")
    rows = scv.add_covariates(rows, DATA / "germany_covariates.tif")
    dates, station = pd.to_datetime(rows["date"]), pd.factorize(rows["station_id"])[0]
    rows["quarter"], is_held_out = dates.dt.quarter, station % 5 == part
    sample = rows[~is_held_out & ((dates.dt.dayofyear + station) % every == 0)]
    features, known = ["altitude", "population_10km", "lon", "lat"], {"groups": "station_id"}
    cv = scv.recommend_cv(sample, "PM10", prediction_area=rows.geometry, **known).splitter
    model = make_pipeline(scv.SpatialLag(same_time=True), MODELS[name])
    result = scv.evaluate(
        model, sample, "PM10", cv=cv, features=features, timestamps="date", **known
    )
    new, by = rows[is_held_out], ["station_id", "quarter"]
    ours, truth = result.predict_mean(new, by), new.groupby(by)["PM10"].mean()
    return [{"model": name, "every": every} | judged(ours["low"], ours["high"], truth)]


def stations():
    held = in_parallel(station_trial, TRIED, (1, 3), range(5)).pivot_table("held", "every", "model")
    header("Quarterly means of PM10", *held.columns)
    for every, shares in held.iterrows():
        row(f"Monitors run 1 day in {every}", *(f"{share:.1f}%" for share in shares))


if __name__ == "__main__":
    {"zones": zones, "periods": periods, "stations": stations}[sys.argv[1]](*sys.argv[2:])
