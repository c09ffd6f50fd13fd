"""The colour of each fold, the same in figures, pages and QGIS."""

from matplotlib import colormaps
from matplotlib.colors import to_hex

# From Okabe and Ito's and Tol's palettes for colour blindness, less the colours of the roles.
_SAFE = ("#009E73", "#E69F00", "#56B4E9", "#CC79A7", "#332288", "#DDCC77", "#882255", "#555555")


def fold_colours(n: int) -> list[str]:
    if n <= len(_SAFE):
        return list(_SAFE[:n])
    return [to_hex(colour) for colour in colormaps["viridis"].resampled(n)(range(n))]
