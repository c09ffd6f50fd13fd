import gc

import geopandas
import pandas as pd
import pytest

from tests.helpers import DATA, frame


@pytest.fixture(scope="session")
def pm10():
    table = pd.read_csv(DATA / "pm10_germany_2005.csv")
    return frame(table[["lon", "lat"]].to_numpy(), 4326, **table)


@pytest.fixture(scope="session")
def meuse():
    return geopandas.read_file(DATA / "meuse.gpkg", layer="samples")


@pytest.fixture(scope="session")
def meuse_grid():
    return geopandas.read_file(DATA / "meuse.gpkg", layer="grid")


@pytest.fixture(scope="session")
def counties():
    return geopandas.read_file(DATA / "nc_sids.gpkg")


@pytest.fixture(scope="session")
def tracts():
    return geopandas.read_file(DATA / "ny_leukemia.gpkg")


@pytest.fixture(autouse=True)
def same_draws_in_any_order(request):
    """A module's generator is put back after each test, whichever tests a worker is given."""
    generator = getattr(request.module, "RNG", None)
    state = generator and generator.bit_generator.state
    yield
    if generator:
        generator.bit_generator.state = state


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    gc.freeze()  # or every collection of garbage walks all the imported libraries again
