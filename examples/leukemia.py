"""Do exposure and age predict leukemia rates in tracts whose neighbours the model never saw?"""

from pathlib import Path

from sklearn.linear_model import PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import spatialcv as scv

DATA, OUTPUT = Path(__file__).parents[1] / "data", Path("output")
OUTPUT.mkdir(exist_ok=True)

tracts = scv.read_samples(DATA / "ny_leukemia.gpkg")
tracts["rate"] = 1000 * tracts["Cases"] / tracts["POP8"]

result = scv.evaluate(
    make_pipeline(StandardScaler(), PoissonRegressor()),
    tracts,
    "rate",
    features=["PEXPOSURE", "PCTAGE65P", "PCTOWNHOME"],
    # Small tracts have noisy rates, so people count, not tracts.
    sample_weight="POP8",
    # Tracts vary too much in size for squares. A zero buffer drops those that touch a test tract.
    cv=scv.BufferedSpatialCV(5, block_shape="kmeans", buffer_size=0),
    scoring=["neg_mean_poisson_deviance", "rmse"],
    param_grid={"poissonregressor__alpha": [0.01, 0.1, 1]},
)
print(result, result.intervals, result.audit, sep="\n\n")
result.folds.to_file(OUTPUT / "leukemia_map.html", columns=["AREANAME"])
result.folds.to_file(OUTPUT / "leukemia_map.gpkg")
result.to_file(OUTPUT / "leukemia_report.html")
