"""Tell longitudes and latitudes by the words in their columns' names."""

import re
from collections.abc import Iterable
from typing import Any

_AXIS_OF_WORD = {
    **dict.fromkeys(("lon", "long", "lng", "longitude", "longitud", "longitudine"), 0),
    **dict.fromkeys(("lat", "latitude", "latitud", "latitudine"), 1),
}
# The full words are safe to find inside others, and so are the EPA's LATDD and the DHS's LATNUM.
_RUN_TOGETHER = re.compile(r"(longitude|latitude|^(?:long?|lat)(?=dd|deg|num))")
_COMPASS = ("e", "w", "n", "s", "east", "west", "north", "south", "x", "y")
# Such a column says something about the location, and is not the location.
_ABOUT = frozenset(
    "err error errors uncertainty precision accuracy acy sd std se min mins minutes sec secs "
    "seconds dms dir direction hemisphere flag qc method source unit units".split()
)


def words(name: Any) -> list[str]:
    """A name's words in lower case.

    Examples:
        >>> words("decimalLongitude"), words("SITE_LAT (deg)")
        (['decimal', 'longitude'], ['site', 'lat', 'deg'])
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower()
    found = re.findall(r"[^\W\d_]+|\d+", spaced)
    return [part for word in found for part in _RUN_TOGETHER.split(word) if part]


def axis_of(name: Any) -> int | None:
    """0 for a name that speaks of longitude alone, 1 for latitude alone, or else None."""
    axes = {_AXIS_OF_WORD[word] for word in words(name) if word in _AXIS_OF_WORD}
    return axes.pop() if len(axes) == 1 else None


def other_words(name: Any) -> list[str]:
    """What is left of a name without its axis, and without a compass point after it."""
    return [word for word in words(name) if word not in _AXIS_OF_WORD and word not in _COMPASS]


def may_count_backwards(name: Any, partner: Any) -> bool:
    """Whether a name may be that of degrees west or south. A letter that both have is no point."""
    points = {word[0] for word in {*words(name)} - {*words(partner)} if word in _COMPASS}
    return (axis_of(name), points - {"x", "y"}) in ((0, {"w"}), (1, {"s"}))


def are_degrees(x: Any, y: Any) -> bool:
    """Whether two names are those of a longitude and of the latitude that goes with it."""
    rest = other_words(x)
    return (axis_of(x), axis_of(y)) == (0, 1) and rest == other_words(y) and not _ABOUT & {*rest}


def degree_pairs(names: Iterable[Any]) -> list[tuple[Any, Any]]:
    """Every longitude and latitude among the names."""
    located = [name for name in names if axis_of(name) is not None]
    return [(x, y) for x in located for y in located if are_degrees(x, y)]
