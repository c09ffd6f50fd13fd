"""Map topsoil zinc along the Meuse: a forest, kriging and interpolation, with their own intervals.

It needs the package quantile-forest.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from quantile_forest import RandomForestQuantileRegressor
from sklearn.compose import make_column_transformer
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.pipeline import make_pipeline

import spatialcv as scv

DATA, OUTPUT = Path(__file__).parents[1] / "data", Path("output")
OUTPUT.mkdir(exist_ok=True)

soil = scv.read_samples(DATA / "meuse.gpkg", layer="samples")
grid = scv.read_samples(DATA / "meuse.gpkg", layer="grid")
soil["log_zinc"] = np.log(soil["zinc"])
print(scv.estimate_range(soil, "log_zinc"))

# The samples cover the flood plain, so holding out wide blocks would be too harsh a test.
advice = scv.recommend_cv(soil, "log_zinc", prediction_area=grid)
print(advice)

# The forest also gets the distance to the river. Kriging gets x and y alone, which are in metres.
place = make_column_transformer(("passthrough", ["x", "y"]))
covariance = ConstantKernel() * Matern(500, nu=1.5) + WhiteKernel(0.1)
models = {
    "forest": RandomForestQuantileRegressor(50, min_samples_leaf=2, random_state=0),
    "kriging": make_pipeline(place, GaussianProcessRegressor(covariance, normalize_y=True)),
}
comparison = scv.compare(
    models,
    soil,
    "log_zinc",
    advice.splitter,
    features=["dist", "x", "y"],
    scoring=["crps", "coverage", "interval_score", "rmse"],
    baseline="interpolation",
)
print(comparison)
result = comparison.results["kriging"]
scores = {name: each.estimate for name, each in comparison.results.items()}
print(pd.DataFrame(scores | {"interpolation": result.baseline}).T.round(3))

mapped = result.predict(grid)
mapped[["predicted", "low", "high"]] = np.exp(mapped[["predicted", "low", "high"]])
mapped.drop(columns="expected_error").to_file(OUTPUT / "zinc_predictions.gpkg")
result.folds.to_file(OUTPUT / "zinc_map.html")
result.to_file(OUTPUT / "zinc_report.html")
