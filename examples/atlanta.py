"""From PM2.5 monitors and a cube of daily covariates to a month of daily maps, and a report."""

from pathlib import Path

from sklearn.ensemble import ExtraTreesRegressor

import spatialcv as scv

DATA, OUTPUT = Path(__file__).parents[1] / "data", Path("output")
OUTPUT.mkdir(exist_ok=True)
grids = DATA / "atlanta_2004_06.nc"

days = scv.read_samples(DATA / "atlanta_pm25_2004_06.csv")
days = scv.add_covariates(days, grids, timestamps="date")  # warns of the gaps in aod
features = ["ctm", "tmp", "wind", "elevation", "forestcover", "hwy_length"]

# The map is of other places on these same days, so the folds hold out monitors and not days.
cv = scv.recommend_cv(days, "PM25", groups="station_id", prediction_area=grids).splitter
# No monitor ran on 30 June, so a same-day SpatialLag could not map the whole month.
model = ExtraTreesRegressor(50, min_samples_leaf=2, random_state=0)
result = scv.evaluate(
    model, days, "PM25", features=features, groups="station_id", timestamps="date", cv=cv
)
print(result)
result.to_file(OUTPUT / "atlanta_report.html")
result.predict_raster(grids, OUTPUT / "atlanta_pm25.nc")
