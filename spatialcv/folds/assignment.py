"""Deal units (blocks, groups, clusters) to folds so that the folds come out even.

The aim is the chi-squared distance of the class-by-fold table from an even one. All of it is
integer arithmetic with stable sorts, so a seed gives the same folds on every platform.
"""

import numpy as np

from spatialcv._common import Array, arg, counted

_SINGLY = 256  # the largest units are placed one by one, and the others in bundles
_CANDIDATES = 128  # units considered for each exchange
_MOST_EXCHANGES = 200  # each gains less than the last, so this bounds the time
_RESTARTS = 6  # a search by exchanges can stop at a local best


def require_units(count: int, n_folds: int, noun: str, cure: str = "") -> None:
    if count < n_folds:
        cures = filter(None, [f"lower {arg('n_splits')} to {count}" if count > 1 else "", cure])
        raise ValueError(
            f"Cannot make {n_folds} folds from {counted(count, noun)}: "
            f"{', or '.join(cures) or 'at least 2 are needed'}."
        )


def deal(n_units: int, n_folds: int, rng: np.random.RandomState | None = None) -> Array:
    """Deal units in turn: in their own order, or shuffled."""
    return (np.arange(n_units) if rng is None else rng.permutation(n_units)) % n_folds


def class_table(unit: Array, classes: Array) -> Array:
    """How many rows of each class every unit holds."""
    width = classes.max() + 1
    cells = np.bincount(unit * width + classes, minlength=(unit.max() + 1) * width)
    return cells.reshape(-1, width)


def balance(counts: Array, n_folds: int, rng: np.random.RandomState | None) -> Array:
    """A fold for each unit, from its size or from its count of each class."""
    if counts.ndim == 1:
        return _search(counts[:, None], np.ones(1, dtype=np.int64), n_folds, rng)[1]
    counts = counts[:, counts.any(axis=0)]
    table = np.column_stack([counts, counts.sum(axis=1)])
    totals = table.sum(axis=0)
    weights = 64 * totals[-1] // totals
    weights[-1] *= 2
    fold = _best_of_restarts(table, weights, n_folds, rng)

    # A fold without a class cannot score it, which outweighs any imbalance. If that could
    # have been avoided, also spread the units that hold such classes.
    present = counts > 0
    reached = (_loads(present, fold, n_folds) > 0).sum(axis=0)
    short = reached < np.minimum(present.sum(axis=0), n_folds)
    if short.any():
        scarce = short | (present.sum(axis=0) < 2 * n_folds)
        urgency = np.full(scarce.sum(), 256 * totals[-1] ** 2 // min(totals[-1], n_folds))
        urgency = np.minimum(urgency, 2**60 // len(counts) ** 2 // scarce.sum())
        table, weights = np.column_stack([table, present[:, scarce]]), np.r_[weights, urgency]
        fold = _best_of_restarts(table, weights, n_folds, rng)
    return fold


def _best_of_restarts(
    table: Array, weights: Array, n_folds: int, rng: np.random.RandomState | None
) -> Array:
    """A few lumpy units have many local optima, and are cheap to search again."""
    tries = [_search(table, weights, n_folds, rng)]
    if len(table) <= _CANDIDATES:
        again = rng or np.random.RandomState(0)
        tries += [_search(table, weights, n_folds, again) for _ in range(_RESTARTS)]
    return min(tries, key=lambda result: result[0])[1]


def _search(
    table: Array, weights: Array, n_folds: int, rng: np.random.RandomState | None
) -> tuple[int, Array]:
    bulk = (table**2 @ weights).astype(float)
    if rng is not None:  # so that another seed finds another even split
        bulk *= rng.uniform(0.3, 1, len(table))
    order = np.argsort(-bulk, kind="stable")

    n_single = max(_SINGLY, 4 * n_folds)
    n_bundles = n_folds * max(4, _SINGLY // n_folds)
    rank = np.arange(len(order))
    rank[n_single:] = n_single + (rank[n_single:] - n_single) % n_bundles
    bundle = np.empty_like(rank)
    bundle[order] = rank
    bundles = _loads(table, bundle, rank.max() + 1)
    if len(bundles) < len(table):
        by_bulk = np.argsort(-(bundles**2 @ weights), kind="stable")
        bundles, bundle = bundles[by_bulk], np.argsort(by_bulk)[bundle]

    loads = np.zeros((n_folds, table.shape[1]), dtype=np.int64)
    placed = np.empty(len(bundles), dtype=np.intp)
    for i, (row, weighted) in enumerate(zip(bundles, bundles * weights, strict=True)):
        placed[i] = lightest = (loads @ weighted).argmin()
        loads[lightest] += row
    fold = placed[bundle]
    _exchange(table, weights, fold, loads, order)
    return int((loads**2 @ weights).sum()), fold


def _exchange(table: Array, weights: Array, fold: Array, loads: Array, order: Array) -> None:
    """Make the best swap or move again and again, in place, until none helps."""
    n_folds = len(loads)
    if n_folds > 4 * _CANDIDATES:
        return
    stride = -(-len(table) // _CANDIDATES)
    for start in range(min(stride, 3)):
        units = order[start::stride]
        # An empty unit in each fold turns a move into a swap.
        rows = np.vstack([table[units], np.zeros_like(loads)])
        products = rows @ (rows * weights).T
        unlikeness = products.diagonal()[:, None] + products.diagonal() - 2 * products
        for _ in range(_MOST_EXCHANGES):
            home = np.concatenate([fold[units], np.arange(n_folds)])
            crowding = (rows * weights) @ loads.T
            relief = crowding[:, home] - crowding[np.arange(len(home)), home][:, None]
            change = relief + relief.T + unlikeness
            i, j = sorted(divmod(int(change.argmin()), len(home)))
            if change[i, j] >= 0:
                break
            loads[home[i]] += rows[j] - rows[i]
            loads[home[j]] += rows[i] - rows[j]
            fold[units[i]] = home[j]
            if j < len(units):
                fold[units[j]] = home[i]


def _loads(table: Array, slot: Array, n_slots: int) -> Array:
    sums = [np.bincount(slot, column, n_slots) for column in table.T]
    return np.column_stack(sums).astype(np.int64)
