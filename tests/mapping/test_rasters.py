"""A map from rasters is ``predict`` for each of their cells."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import spatialcv as scv
from tests.helpers import frame, square
from tests.rasters import rasterio, read_raster, write_raster

WEST, NORTH, SHAPE = 400_000, 5_000_000, (300, 40)
RNG = np.random.default_rng(0)
A, B = RNG.normal(size=(2, *SHAPE))
A[:5] = B[:9] = -99
X, Y = np.meshgrid(WEST + 50 + 100.0 * np.arange(40), NORTH - 50 - 100.0 * np.arange(300))
CELLS = frame(np.column_stack([X.ravel(), Y.ravel()]), a=A.ravel(), b=B.ravel()).replace(
    -99, np.nan
)
CELLS["lat"] = CELLS.to_crs(4326).geometry.y
CELLS["x"] = CELLS.geometry.x
ROWS = (
    CELLS.dropna()
    .sample(150, random_state=0)
    .assign(level=lambda t: t["a"] + 9 * t["lat"] + t["x"] / 3000 + RNG.normal(size=150))
)


@pytest.fixture
def raster(tmp_path):
    return write_raster(
        tmp_path / "in.tif", {"b": B, "other": A, "a": A}, WEST, NORTH, 100, nodata=-99
    )


def evaluated(features=("a", "b"), model=None, y="level", rows=ROWS, **options):
    return scv.evaluate(
        model or Ridge(), rows, y, features=features, cv=scv.SpatialBlockCV(), **options
    )


@pytest.mark.parametrize(("features", "n_jobs"), [(["a", "b"], None), (["lat", "a", "x"], 2)])
def test_each_cell_is_what_predict_gives(raster, tmp_path, features, n_jobs):
    result = evaluated(features)
    result.predict_raster(raster, tmp_path / "out.tif", 0.8, n_jobs=n_jobs)
    bands, expected = read_raster(tmp_path / "out.tif"), result.predict(CELLS, 0.8)
    expected["inside"] = expected["inside"].astype(float).where(expected["predicted"].notna())
    assert list(bands) == ["predicted", "low", "high", "expected_error", "dissimilarity", "inside"]
    for name, band in bands.items():
        np.testing.assert_allclose(band.ravel(), expected[name], rtol=1e-5, atol=1e-5)
    known = CELLS[features].notna().all(axis=1)
    np.testing.assert_allclose(
        bands["predicted"].ravel()[known], result.refit().predict(CELLS[features][known]), rtol=1e-6
    )
    with rasterio.open(tmp_path / "out.tif") as ours, rasterio.open(raster) as theirs:
        assert (ours.crs, ours.transform) == (theirs.crs, theirs.transform)
        assert ours.profile["tiled"] and ours.compression and np.isnan(ours.nodata)


def test_a_raster_as_the_area_is_its_cells(raster, tmp_path):
    by_file, by_rows = (
        evaluated(["a", "b", "x"], prediction_area=a) for a in (raster, CELLS.dropna())
    )
    assert by_file.estimate == pytest.approx(by_rows.estimate, rel=0.01) != by_file.pooled
    by_file.to_file(tmp_path / "a.html")
    assert '<img alt="How wrong that is likely to be' in (tmp_path / "a.html").read_text("utf-8")


@pytest.mark.parametrize("as_text", [False, True])
def test_other_grids_may_be_smoothed_and_classes_are_not_blended(raster, tmp_path, as_text):
    south_up = 44.8 + 0.01 * (np.arange(40)[::-1, None] + 0.5) + np.zeros(20)
    codes = np.where(np.indices((40, 20)).sum(axis=0) % 2, 10.0, 90.0)
    rasters = {
        "first": raster,
        "north": scv.Covariates(
            write_raster(tmp_path / "north.tif", south_up, 13.65, 45.2, 0.01, 4326), smooth="north"
        ),
        "cover": write_raster(tmp_path / "c.tif", codes, 13.65, 45.2, 0.01, 4326),
    }
    rows = scv.add_covariates(ROWS, rasters).assign(north=ROWS["lat"])
    rows["cover"] = rows["cover"].astype(int).astype(str) if as_text else rows["cover"]
    encode = make_column_transformer((OneHotEncoder(), ["cover"]), remainder="passthrough")
    y = 100 * rows["north"] + 1000 * (rows["cover"].astype(float) == 90)
    result = evaluated(["north", "cover"], make_pipeline(encode, Ridge(1e-9)), y.to_numpy(), rows)
    result.predict_raster(rasters, tmp_path / "out.tif")
    cover = scv.add_covariates(CELLS, {"cover": rasters["cover"]})["cover"]
    missed = (
        read_raster(tmp_path / "out.tif")["predicted"].ravel()
        - 100 * CELLS["lat"]
        - 1000 * (cover == 90)
    )
    assert missed.abs().max() < 0.02


@pytest.mark.parametrize("labels", [[3, 7, 20], ["bog", "fen", "moor"]])
def test_classes(raster, tmp_path, labels):
    result = evaluated(
        model=LogisticRegression(), y=np.array(labels)[np.digitize(ROWS["a"] + ROWS["b"], [-1, 1])]
    )
    result.predict_raster(raster, tmp_path / "out.tif")
    bands, expected = read_raster(tmp_path / "out.tif"), result.predict(CELLS[360:])
    assert list(bands) == list(expected.columns.drop("geometry"))
    values = bands["predicted"].ravel()[360:].astype(int)
    if labels[0] == "bog":
        with rasterio.open(tmp_path / "out.tif") as file:
            assert file.tags()["classes"] == '{"0": "bog", "1": "fen", "2": "moor"}'
        values = np.array(labels)[values]
    assert values.tolist() == expected["predicted"].tolist()


def test_mistakes_are_refused_before_any_work_and_nothing_is_lost(raster, tmp_path):
    class Fragile(Ridge):
        fits = 0

        def fit(self, X, y):
            Fragile.fits += 1
            return super().fit(X, y)

        def predict(self, X):
            return super().predict(X) if len(X) < 1000 else 1 / 0

    lacking = evaluated(["a", "depth"], Fragile(), rows=ROWS.assign(depth=square(150)[:, 0]))
    result, before = evaluated(model=Fragile()), raster.read_bytes()
    for chosen, path, message in (
        (lacking, tmp_path / "out.tif", "lack the feature 'depth'.*'b', 'other', 'a'"),
        (result, raster, "one of the rasters that are read"),
        (result, tmp_path / "out.png", "name it .tif"),
    ):
        with pytest.raises(ValueError, match=message):
            chosen.predict_raster(raster, path)
    assert Fragile.fits == 10
    (tmp_path / "out.tif").write_text("earlier")
    with pytest.raises(ZeroDivisionError):
        result.predict_raster(raster, tmp_path / "out.tif")
    assert (tmp_path / "out.tif").read_text() == "earlier" and raster.read_bytes() == before
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("crs", "west", "north", "size", "world_west"),
    [
        (5070, -1e6, 2e6, 5e4, 0),
        (3035, 3.3e6, 3.6e6, 2e4, 0),
        (4326, 160, 10, 1, -180),
        (4326, -20, 10, 1, 0),
    ],
)
def test_either_convention_of_longitude_is_read(tmp_path, crs, west, north, size, world_west):
    wave = np.tile(np.sin(np.radians(world_west + 0.5 + np.arange(360))), (180, 1))
    rasters = [
        write_raster(tmp_path / "local.tif", np.ones((20, 40)), west, north, size, crs),
        write_raster(tmp_path / "world.tif", wave, world_west, 90, 1, 4326),
    ]
    row, column = np.indices((20, 40)).reshape(2, -1) + 0.5
    cells = frame(np.column_stack([west + size * column, north - size * row]), crs)
    rows = scv.add_covariates(cells[::7], rasters)
    evaluated(["world"], Ridge(1e-9), rows["world"].to_numpy(), rows).predict_raster(
        rasters, tmp_path / "a.tif"
    )
    expected = np.sin(np.radians(cells.to_crs(4326).geometry.x))
    np.testing.assert_allclose(
        read_raster(tmp_path / "a.tif")["predicted"].ravel(), expected, atol=0.01
    )


def test_longitudes_keep_the_convention_of_training(tmp_path):
    path = write_raster(tmp_path / "sea.tif", np.ones((10, 40)), 160, 10, 1, 4326)
    xy = square(60, side=1) * [40, 10] + [160, 0]
    evaluated(["lon"], Ridge(1e-9), xy[:, 0], frame(xy, 4326, lon=xy[:, 0])).predict_raster(
        path, tmp_path / "a.tif"
    )
    np.testing.assert_allclose(
        read_raster(tmp_path / "a.tif")["predicted"][0], 160.5 + np.arange(40), rtol=1e-6
    )


def test_the_estimate_is_for_the_cells_of_the_map(raster, tmp_path):
    corner = np.where((Y > NORTH - 3000), 1.0, -99)
    cover = np.where(X < WEST + 1000, 3.0, 1 + (A > 0))
    bands = {"unused": corner, "a": A, "b": B, "cover": cover}
    path = write_raster(tmp_path / "in.dat", bands, WEST, NORTH, 100, nodata=-99, driver="ENVI")
    assert evaluated(prediction_area=path).estimate == pytest.approx(
        evaluated(prediction_area=raster).estimate, rel=0.01
    )
    rows = scv.add_covariates(
        ROWS.query(f"x > {WEST + 1000}"),
        write_raster(tmp_path / "cover.tif", cover, WEST, NORTH, 100),
    )
    strict = make_pipeline(OneHotEncoder(), Ridge())
    with pytest.raises(ValueError, match="dtype category"):
        evaluated(["cover"], strict, rows=rows).predict_raster(path, tmp_path / "a.tif")
    result = evaluated(
        ["cover"], strict, rows=rows.astype({"cover": "category"}), prediction_area=path
    )
    assert "leaves out 25% of the area" in repr(result)
    assert result.predict(pd.DataFrame({"cover": [1, 3]}))["predicted"].isna().tolist() == [
        False,
        True,
    ]


def test_a_vrts_source_is_kept_and_an_earlier_maps_overviews_are_not(raster, tmp_path):
    result = evaluated()
    pytest.importorskip("rasterio.shutil").copy(raster, tmp_path / "in.vrt", driver="VRT")
    with pytest.raises(ValueError, match="one of the rasters that are read"):
        result.predict_raster(tmp_path / "in.vrt", raster)
    (tmp_path / "a.tif.ovr").touch()
    result.predict_raster(tmp_path / "in.vrt", tmp_path / "a.tif")
    assert [path.name for path in tmp_path.glob("a.*")] == ["a.tif"]
