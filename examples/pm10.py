"""How well can daily PM10 be predicted at new stations and on future dates?"""

from pathlib import Path

from sklearn.ensemble import HistGradientBoostingRegressor

import spatialcv as scv

DATA, OUTPUT = Path(__file__).parents[1] / "data", Path("output")
OUTPUT.mkdir(exist_ok=True)

days = scv.read_samples(DATA / "pm10_germany_2005.csv")
days["day"] = days["date"].astype("datetime64[s]").dt.day_of_year
model = HistGradientBoostingRegressor(max_iter=40, random_state=0)
known = {
    "features": ["lon", "lat", "altitude", "day"],
    "groups": "station_id",
    "timestamps": "date",
}

# Each design asks its own question, and only the last is about new places on future dates.
new_places = scv.BufferedSpatialCV(4, buffer_size="50 km")
future = scv.TimeSeriesSplit(3, gap="7D")
both = scv.SpaceTimeCV(space=new_places, time=future)
designs = {"new stations": new_places, "future dates": future, "both": both}
comparison = scv.compare(model, days, "PM10", designs, **known)
print(comparison)
comparison.plot().savefig(OUTPUT / "pm10_designs.png")

result = scv.evaluate(model, days, "PM10", cv=both, param_grid={"max_depth": [2, 6]}, **known)
print(result, result.audit, sep="\n\n")
result.folds.to_file(OUTPUT / "pm10_map.html")
result.to_file(OUTPUT / "pm10_report.html")
