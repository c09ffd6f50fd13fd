"""How well can daily PM10 be predicted at places that have no monitor?"""

from pathlib import Path

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import spatialcv as scv

DATA, OUTPUT = Path(__file__).parents[1] / "data", Path("output")
OUTPUT.mkdir(exist_ok=True)
raster = DATA / "germany_covariates.tif"

days = scv.add_covariates(scv.read_samples(DATA / "pm10_germany_2005.csv"), raster)
study = {
    "features": ["elevation", "population_10km", "population_30km", "lon", "lat"],
    "groups": "station_id",
    "timestamps": "date",
    # Whole stations are held out, with any other within 30 km, so each is scored as a new place.
    "cv": scv.BufferedSpatialCV(10, buffer_size="30 km"),
}

# The other monitors' values on the same day are a feature, and only training stations supply them.
lag = scv.SpatialLag(same_time=True)
models = {
    "covariates alone": LinearRegression(),
    "linear with lag": make_pipeline(lag, LinearRegression()),
    "boosting with lag": make_pipeline(
        lag, HistGradientBoostingRegressor(max_iter=40, random_state=0)
    ),
}
comparison = scv.compare(models, days, "PM10", **study)
print(comparison, end="\n\n")

# The simpler of the two is reported. The spatial R² is what a study of long-term exposure needs.
result = comparison.results["linear with lag"]
summer = days["date"].between("2005-04", "2005-10")
seasons = result.scores_by(np.where(summer, "summer", "winter"))
print(result, seasons[["n_test", "rmse", "bias", "spatial_r2", "temporal_r2"]].round(2), sep="\n\n")
print(result.calibration(), result.residual_autocorrelation(), sep="\n")

result.predict_raster(raster, OUTPUT / "pm10_2005-02-08.tif", timestamp="2005-02-08")
result.folds.to_file(OUTPUT / "pm10_map.html", columns=["station_id"])
result.to_file(OUTPUT / "pm10_report.html")
comparison.to_file(OUTPUT / "pm10_models.html")
