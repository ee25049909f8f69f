"""A tree's nodes as scikit-learn lays them out: parallel arrays, in the order of a walk that goes left first."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._input import Array, Floats, csr_class


class Tree:
    """The nodes of a fitted tree. A leaf has children -1, and feature and threshold -2.

    A tree of a forest has no `impurity` or `weighted_n_node_samples`, and its inner nodes' `value` is NaN.
    """

    impurity: Floats
    weighted_n_node_samples: Floats

    def __init__(self, archive: Mapping[str, Any], n_classes: Array, *, are_classes: bool) -> None:
        kinds, count = archive["kinds"], len(archive["kinds"])
        lefts, columns = np.full(count, -1), np.full(count, -2)
        lefts[kinds > 0], columns[kinds > 0] = archive["lefts"], archive["columns"]
        order, depths, waiting, children = [], [], [(0, 0)], lefts.tolist()
        while waiting:
            node, depth = waiting.pop()
            order.append(node)
            depths.append(depth)
            waiting += [(children[node] + side, depth + 1) for side in (1, 0) if children[node] > 0]
        # For each node of the native model, its number here.
        self._numbers = np.argsort(order)
        forks, answers = kinds[order] > 0, archive["values"][order]
        self.node_count, self.n_leaves, self.max_depth = count, (count + 1) // 2, max(depths)
        self.n_features, self.n_outputs = len(archive["importances"]), len(n_classes)
        self.n_classes, self.max_n_classes, self._depths = n_classes, int(n_classes.max()), np.array(depths)
        self.children_left = np.where(forks, self._numbers[lefts[order]], -1)
        self.children_right = np.where(forks, self._numbers[lefts[order] + 1], -1)
        self.feature, self.threshold = columns[order], np.where(forks, answers, -2.0)
        self.missing_go_to_left = (kinds[order] == 2).astype(np.uint8)
        self.n_node_samples = archive["rows"][order].astype(np.intp)
        known = ~forks
        if len(archive["measures"]):
            self.weighted_n_node_samples, impurity, answers = archive["measures"].reshape(-1, 3)[order].T
            self.impurity, known = impurity / self.n_outputs, np.ones(count, bool)
        lines = answers[known, None]
        if are_classes or self.n_outputs > 1:
            lines = archive["shares"].reshape(-1, n_classes.sum())[answers[known].astype(np.intp)]
        self.value = np.where(known[:, None, None], np.zeros((self.n_outputs, self.max_n_classes)), np.nan)
        for target, shares in enumerate(np.split(lines, np.cumsum(n_classes)[:-1], axis=1)):
            self.value[known, target, : shares.shape[1]] = shares

    def compute_node_depths(self) -> Array:
        """Each node's depth, which is 1 for the root."""
        return np.asarray(self._depths + 1)

    def _parents(self) -> Array:
        parents, forks = np.full(self.node_count, -1), np.flatnonzero(self.children_left > 0)
        parents[self.children_left[forks]] = parents[self.children_right[forks]] = forks
        return parents

    def _paths(self, leaves: Array) -> Any:
        """A sparse row of the nodes on the way to each of these leaves."""
        parents, offsets = self._parents(), np.r_[0, np.cumsum(self._depths[leaves] + 1)]
        nodes, places = np.empty(offsets[-1], np.intp), offsets[1:] - 1
        while len(leaves):
            nodes[places] = leaves
            leaves, places = parents[leaves[leaves > 0]], places[leaves > 0] - 1
        return csr_class()((np.ones(len(nodes), np.intp), nodes, offsets), (len(offsets) - 1, self.node_count))

    def _pruning_path(self) -> tuple[Floats, Floats]:
        """Each cost of a leaf at which the weakest branch is cut, and the leaves' mean impurity from there on."""
        costs = self.weighted_n_node_samples / self.weighted_n_node_samples[0] * self.impurity
        parents, is_fork = self._parents().tolist(), self.children_left > 0
        below, leaves, ends = np.where(is_fork, 0, costs), 1.0 - is_fork, np.arange(1, self.node_count + 1)
        for node in range(self.node_count - 1, 0, -1):
            below[parents[node]] += below[node]
            leaves[parents[node]] += leaves[node]
            ends[parents[node]] = max(ends[parents[node]], ends[node])
        worth = np.where(is_fork, (costs - below) / np.maximum(leaves - 1, 1), np.inf)
        path = [(0.0, below[0])]
        while worth[node := int(worth.argmin())] < np.inf:
            alpha, rise, lost = worth[node], costs[node] - below[node], leaves[node] - 1
            worth[node : ends[node]], below[node] = np.inf, costs[node]
            while (node := parents[node]) >= 0:
                below[node], leaves[node] = below[node] + rise, leaves[node] - lost
                worth[node] = (costs[node] - below[node]) / (leaves[node] - 1)
            path.append((max(alpha, 0.0), below[0]))
        alphas, impurities = np.transpose(path)
        return alphas, impurities
