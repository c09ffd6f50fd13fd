"""Where a page gets the tiles of its basemap."""

import re
from typing import Any, TypeAlias

#: True, an address such as ``"https://host/{z}/{x}/{y}.png"``, or an address and its credit.
Basemap: TypeAlias = bool | str | tuple[str, str]

# A page that is opened as a file sends no Referer, which OpenStreetMap's servers require.
# NASA's ask for no key and no header.
_BLUE_MARBLE = (
    "https://gibs.earthdata.nasa.gov/wmts/epsg3857/best/BlueMarble_ShadedRelief_Bathymetry/"
    "default/GoogleMapsCompatible_Level8/{z}/{y}/{x}.jpeg"
)
_ORIGIN = re.compile(r"https?://[\w.-]+(?::\d+)?(?=/)", re.ASCII)


def tile_source(basemap: Basemap) -> dict[str, Any] | None:
    if not basemap:
        return None
    if basemap is True:
        (address, credit), deepest = (_BLUE_MARBLE, "Blue Marble, from NASA GIBS"), 8
    else:
        (address, credit), deepest = (basemap, "") if isinstance(basemap, str) else basemap, 19
    origin = _ORIGIN.match(address)
    if origin is None or not all(part in address for part in ("{z}", "{x}", "{y}")):
        raise ValueError(
            f"basemap must be True or an address such as 'https://host/{{z}}/{{x}}/{{y}}.png'; "
            f"got {address!r}."
        )
    credit = credit or f"Tiles from {origin[0]}"
    return {"address": address, "origin": origin[0], "credit": credit, "deepest": deepest}
