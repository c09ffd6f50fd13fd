"""From rural NO2 stations and a raster of covariates to a map, and people's mean exposure."""

from pathlib import Path

from sklearn.ensemble import RandomForestRegressor

import spatialcv as scv

DATA, OUTPUT = Path(__file__).parents[1] / "data", Path("output")
OUTPUT.mkdir(exist_ok=True)
raster = DATA / "germany_covariates.tif"

stations = scv.add_covariates(scv.read_samples(DATA / "no2_germany_rural.csv"), raster)
bands = ["population_3km", "population_10km", "population_30km", "elevation", "lon", "lat"]
cv = scv.recommend_cv(stations, "NO2", prediction_area=raster).splitter
result = scv.evaluate(RandomForestRegressor(random_state=0), stations, "NO2", features=bands, cv=cv)
print(result)
result.predict_raster(raster, OUTPUT / "no2.tif")
result.to_file(OUTPUT / "no2_report.html")
print(result.predict_zones(DATA / "germany.gpkg", raster, weights="population_1km").T)
