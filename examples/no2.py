"""From rural NO2 stations and a raster of covariates to a map, and people's mean exposure."""

from pathlib import Path

from geopandas import GeoSeries
from sklearn.ensemble import RandomForestRegressor

import spatialcv as scv

DATA, OUTPUT = Path(__file__).parents[1] / "data", Path("output")
OUTPUT.mkdir(exist_ok=True)
raster = DATA / "germany_covariates.tif"

stations = scv.add_covariates(scv.read_samples(DATA / "no2_germany_rural.csv"), raster)
features = ["population_3km", "population_10km", "population_30km", "elevation", "lon", "lat"]
cv = scv.recommend_cv(stations, "NO2", prediction_area=raster).splitter
model = RandomForestRegressor(min_samples_leaf=2, max_features=0.5, random_state=0)
result = scv.evaluate(model, stations, "NO2", features=features, cv=cv)
print(result)
result.predict_raster(raster, OUTPUT / "no2.tif")
result.to_file(OUTPUT / "no2_report.html")

# The raster has values in Germany alone, so a box around it leaves out only cells abroad.
germany = GeoSeries.from_wkt(["POLYGON ((5 47, 16 47, 16 56, 5 56, 5 47))"], crs=4326)
print(result.predict_zones(germany, raster, weights="population_1km").iloc[0])
