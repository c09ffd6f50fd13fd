"""Map topsoil zinc along the Meuse, score the map, and say where that score applies."""

from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestRegressor

import spatialcv as scv

DATA, OUTPUT = Path(__file__).parents[1] / "data", Path("output")
OUTPUT.mkdir(exist_ok=True)

soil = scv.read_samples(DATA / "meuse.gpkg", layer="samples")
grid = scv.read_samples(DATA / "meuse.gpkg", layer="grid")
soil["log_zinc"] = np.log(soil["zinc"])
features = ["dist", "x", "y"]

reach = scv.estimate_range(soil, "log_zinc")
print(reach)
reach.plot().savefig(OUTPUT / "zinc_variogram.png")

# The samples cover the flood plain, so holding out wide blocks would be too harsh a test.
advice = scv.recommend_cv(soil, "log_zinc", prediction_area=grid)
print(advice)
model = RandomForestRegressor(50, min_samples_leaf=2, random_state=0)
blocks = scv.SpatialBlockCV(block_size="auto")
designs = {"kNNDM": advice.splitter, "blocks of one range": blocks}
comparison = scv.compare(model, soil, "log_zinc", designs, features=features)
print(comparison)
result = comparison.results["kNNDM"]
print(result.distances)
result.distances.plot().savefig(OUTPUT / "zinc_distances.png")

final = result.refit()
applicable = scv.area_of_applicability(
    soil, grid, cv=result.folds, features=features, weights=final.feature_importances_
)
print(applicable)
applicable.plot().savefig(OUTPUT / "zinc_applicability.png")
mapped = applicable.to_frame().assign(zinc=np.exp(final.predict(grid[features])))
mapped.to_file(OUTPUT / "zinc_predictions.gpkg")

comparison.results["blocks of one range"].folds.to_file(OUTPUT / "zinc_map.html")
result.to_file(OUTPUT / "zinc_report.html")
