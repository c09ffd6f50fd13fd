"""Do exposure and age predict leukemia cases in tracts whose neighbours the model never saw?"""

from pathlib import Path

from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import spatialcv as scv

DATA, OUTPUT = Path(__file__).parents[1] / "data", Path("output")
OUTPUT.mkdir(exist_ok=True)

tracts = scv.read_samples(DATA / "ny_leukemia.gpkg")
# Rates are small numbers, so the Poisson model's penalty and tolerance must be too.
poisson = make_pipeline(StandardScaler(), PoissonRegressor(alpha=1e-5, tol=1e-9))
models = {
    "Poisson": poisson,
    "Poisson with lag": make_pipeline(scv.SpatialLag(power=0), poisson),
    "forest": RandomForestRegressor(50, min_samples_leaf=15, random_state=0),
}
comparison = scv.compare(
    models,
    tracts,
    "Cases",
    # Tracts vary too much in size for squares. Those that touch a test tract do not train.
    scv.BufferedSpatialCV(5, block_shape="kmeans", buffer_size="1 neighbour"),
    features=["PEXPOSURE", "PCTAGE65P", "PCTOWNHOME"],
    exposure="POP8",
)
result = comparison.results["Poisson"]
print(comparison, result, result.residual_autocorrelation(), sep="\n\n")
result.folds.to_file(OUTPUT / "leukemia_map.html", columns=["AREAKEY", "AREANAME"])
result.folds.to_file(OUTPUT / "leukemia_map.gpkg")
result.to_file(OUTPUT / "leukemia_report.html", columns=["AREANAME"])
