"""From PM2.5 monitors and a cube of daily covariates to daily maps, and each county's mean."""

from pathlib import Path

from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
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

counties = scv.read_samples(DATA / "atlanta_counties.gpkg")
june = result.predict_zones(counties, grids, start="2004-06-01", end="2004-06-30")
june.drop(columns="geometry").to_csv(OUTPUT / "atlanta_counties.csv", index=False)
print(june[["NAME", "predicted", "low", "high"]].round(1))

figure = Figure(figsize=(12, 4), layout="constrained")
titles = {"low": "Lower 90% bound", "predicted": "June's mean", "high": "Upper 90% bound"}
colours = ScalarMappable(Normalize(june["low"].min(), june["high"].max()), "YlOrRd")
for axes, (column, title) in zip(figure.subplots(1, 3), titles.items(), strict=True):
    june.plot(color=colours.to_rgba(june[column]), edgecolor="white", linewidth=0.2, ax=axes)
    axes.set_title(title)
    axes.set_axis_off()
figure.colorbar(colours, ax=figure.axes, label="PM2.5 (µg/m³)", shrink=0.8)
figure.savefig(OUTPUT / "atlanta_counties.png", dpi=120)
