"""A random forest with Weka's defaults, kept as plain arrays of nodes."""

import numpy as np

from earlyrisk.arrays import Arrays, Bools, Floats
from earlyrisk.importing import IMPORT_LOCK

_WALKS_AT_ONCE = 50_000  # so that the arrays stay in the processor's cache


def grow_forest(rows: Floats, labels: Bools, trees: int, seed: int) -> Arrays:
    """Return the nodes of the trees, laid end to end. A leaf's feature is negative."""
    with IMPORT_LOCK:
        from sklearn.ensemble import RandomForestClassifier

    tried = rows.shape[1].bit_length()  # floor(log2 m) + 1
    forest = RandomForestClassifier(
        trees, criterion="entropy", max_features=tried, random_state=seed % 2**32
    )
    grown = [one.tree_ for one in forest.fit(rows, labels).estimators_]
    sizes = np.array([tree.node_count for tree in grown])
    roots = sizes.cumsum() - sizes
    children = np.vstack([np.c_[tree.children_left, tree.children_right] for tree in grown])
    return {
        "roots": roots,
        "children": children + np.repeat(roots, sizes)[:, None],
        "feature": np.hstack([tree.feature for tree in grown]),
        "threshold": np.hstack([tree.threshold for tree in grown]),
        "missing_right": np.hstack([tree.missing_go_to_left == 0 for tree in grown]),
        "share": np.hstack([tree.value[:, 0, 1] for tree in grown]),
    }


def forest_probability(nodes: Arrays, rows: Floats) -> Floats:
    """Return the mean, over the trees, of the share at risk in the leaf that each row reaches."""
    parts = min(len(rows), len(rows) * len(nodes["roots"]) // _WALKS_AT_ONCE) or 1
    rounded = rows.astype(np.float32)  # as the trees saw them
    return np.hstack([_walk(nodes, part) for part in np.array_split(rounded, parts)])


def _walk(nodes: Arrays, rows: Floats) -> Floats:
    """Take every row down every tree, a level at a time."""
    trees, values = len(nodes["roots"]), rows.ravel()
    reached = np.tile(nodes["roots"], len(rows))
    row_start = np.repeat(np.arange(len(rows)) * rows.shape[1], trees)
    walks, at = np.arange(len(reached)), reached
    while len(walks):
        feature = nodes["feature"].take(at)
        going = np.flatnonzero(feature >= 0)
        walks, at = walks.take(going), at.take(going)
        value = values.take(row_start.take(walks) + feature.take(going))
        right = value > nodes["threshold"].take(at)
        right |= np.isnan(value) & nodes["missing_right"].take(at)
        reached[walks] = at = nodes["children"].take(2 * at + right)
    shares: Floats = nodes["share"].take(reached).reshape(-1, trees).mean(axis=1)
    return shares
