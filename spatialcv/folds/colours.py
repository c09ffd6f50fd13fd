"""The colour of each fold, the same in figures, pages and QGIS."""

# Their lightness runs from 30 to 93 in even steps, so they differ in grey and to the colour-blind.
# The first few are far apart in both lightness and hue.
_COLOURS = (
    "#2C9D77", "#F7B953", "#685EA9", "#FAED95", "#7E273E",
    "#ABDEFC", "#DB82AB", "#AA6A3C", "#96BD66", "#0C5D84",
)  # fmt: skip
N_DISTINCT = len(_COLOURS)


def fold_colours(n: int) -> list[str]:
    """Beyond ten folds they repeat, and a block's number tells its fold."""
    return [_COLOURS[fold % N_DISTINCT] for fold in range(n)]
