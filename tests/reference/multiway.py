"""ID3 and C4.5 by plain recursion. X holds numbers, category codes and NaN."""

import dataclasses
import math

import numpy as np
from scipy import stats

TIE = 1e-9


@dataclasses.dataclass
class Node:
    class_weights: np.ndarray
    feature: int | None = None
    threshold: float | None = None
    children: dict = dataclasses.field(default_factory=dict)


def bits(weights):
    weights = np.asarray(weights, float)
    weights = weights[weights > 0]
    return -(weights * np.log2(weights / weights.sum())).sum()


class Reference:
    def __init__(self, estimator, X, y, weights, is_categorical):
        self.params, self.is_categorical, self.n_classes = estimator, is_categorical, y.max() + 1
        self.by_ratio = estimator.criterion == "gain_ratio"
        self.least = estimator.min_samples_branch or (2 if self.by_ratio else 1)
        self.X, self.y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
        weights = weights / min(weights.mean(), 1)
        self.total, self.n_raised = weights.sum(), 0
        self.root = self.grow(weights, 0)
        if estimator.prune:
            self.prune(self.root, weights)

    def by_class(self, weights):
        return np.bincount(self.y, weights, self.n_classes)

    def parts(self, feature, threshold, weights):
        """Return the weights of the rows with a known value, by branch."""
        column = self.X[:, feature]
        if threshold is not None:
            column = np.where(np.isnan(column), np.nan, column > threshold)
        present = np.unique(column[(weights > 0) & ~np.isnan(column)])
        return {branch: weights * (column == branch) for branch in present}

    def branches(self, node, weights):
        parts = self.parts(node.feature, node.threshold, weights)
        missing = weights * np.isnan(self.X[:, node.feature]) / sum(parts.values()).sum()
        return {branch: part + missing * part.sum() for branch, part in parts.items()}

    def measure(self, feature, threshold, weights, least):
        """Return a test's gain and split information, or None if it is not allowed."""
        parts = self.parts(feature, threshold, weights).values()
        if sum(part.sum() >= least * (1 - TIE) for part in parts) < 2:
            return None
        gain = bits(self.by_class(sum(parts))) - sum(bits(self.by_class(part)) for part in parts)
        sizes = [*(part.sum() for part in parts), weights[np.isnan(self.X[:, feature])].sum()]
        return gain / weights.sum(), bits(sizes) / weights.sum()

    def offer(self, feature, weights):
        """Return the gain, split information and threshold of the feature's test, or None."""
        if self.is_categorical[feature]:
            found = self.measure(feature, None, weights, self.least)
            return found and (*found, None)
        column, least = self.X[:, feature], self.least
        known = (weights > 0) & ~np.isnan(column)
        if self.by_ratio:
            least = max(least, min(weights[known].sum() / 10 / len(set(self.y)), 25))
        values = np.unique(column[known])
        cuts = [
            (*found, column[column <= middle].max())
            for middle in values[:-1] / 2 + values[1:] / 2
            if (found := self.measure(feature, middle, weights, least))
        ]
        if not cuts:
            return None
        gain, information, threshold = next(cut for cut in cuts if cut[0] > max(cuts)[0] - TIE)
        if self.by_ratio:
            gain -= math.log2(len(cuts)) / weights.sum()
        return (gain, information, threshold) if gain > TIE or not self.by_ratio else None

    def is_many_valued(self, feature):
        column = self.X[:, feature]
        n_values = len(np.unique(column[~np.isnan(column)]))
        return self.is_categorical[feature] and n_values >= 0.3 * self.total * (1 - TIE)

    def grow(self, weights, depth):
        node = Node(self.by_class(weights))
        if np.count_nonzero(node.class_weights) == 1 or depth == self.params.max_depth:
            return node
        tests = {at: test for at in range(self.X.shape[1]) if (test := self.offer(at, weights))}
        if not tests:
            return node
        worth = {at: gain for at, (gain, _, _) in tests.items()}
        if self.by_ratio:
            ordinary = [gain for at, gain in worth.items() if not self.is_many_valued(at)]
            average = np.mean(ordinary or list(worth.values()))
            worth = {
                at: gain / tests[at][1] for at, gain in worth.items() if gain >= average - 1e-3
            }
        node.feature = next(at for at in worth if worth[at] > max(worth.values()) - TIE)
        node.threshold = tests[node.feature][2]
        for branch, part in self.branches(node, weights).items():
            node.children[branch] = self.grow(part, depth + 1)
        leaf = Node(node.class_weights)
        useless = training_errors(node) >= training_errors(leaf) - 1e-3
        return leaf if self.params.prune and useless else node

    def leaf_estimate(self, weights):
        size, errors = weights.sum(), training_errors(Node(self.by_class(weights)))
        return errors + extra_errors(size, errors, self.params.confidence)

    def estimate(self, node, weights):
        if node is None or not node.children:
            return self.leaf_estimate(weights)
        parts = self.branches(node, weights)
        return sum(self.estimate(node.children.get(at), part) for at, part in parts.items())

    def prune(self, node, weights):
        node.class_weights = self.by_class(weights)
        if not node.children:
            return
        parts = self.branches(node, weights)
        for branch, part in parts.items():
            self.prune(node.children.setdefault(branch, Node(None)), part)
        most = max(part.sum() for part in parts.values())
        largest = node.children[max(at for at in parts if parts[at].sum() >= most * (1 - TIE))]
        kept = self.estimate(node, weights)
        raised = self.estimate(largest, weights) if self.params.subtree_raising else math.inf
        if self.leaf_estimate(weights) <= min(kept, raised) + 0.1:
            node.children = {}
        elif raised <= kept + 0.1:
            vars(node).update(vars(largest))
            self.n_raised += 1
            self.prune(node, weights)

    def nodes(self):
        """List the nodes level by level."""
        listed = [self.root]
        for node in listed:
            listed.extend(node.children[branch] for branch in sorted(node.children))
        return listed

    def shares(self, row, node=None):
        node = node or self.root
        own = node.class_weights / node.class_weights.sum()
        if not node.children:
            return own
        value = row[node.feature]
        if np.isnan(value) or (node.threshold is None and value not in self.X[:, node.feature]):
            children = node.children.values()
            sizes = [child.class_weights.sum() for child in children]
            return np.average([self.shares(row, child) for child in children], 0, sizes)
        child = node.children.get(
            value if node.threshold is None else float(value > node.threshold)
        )
        return own if child is None else self.shares(row, child)


def training_errors(node):
    if node.children:
        return sum(map(training_errors, node.children.values()))
    return node.class_weights.sum() - node.class_weights.max()


def extra_errors(size, errors, confidence):
    if errors < 1:
        flawless = size * (1 - confidence ** (1 / size))
        return flawless + errors * (extra_errors(size, 1, confidence) - flawless)
    if errors + 0.5 >= size * (1 - TIE):
        return 0.67 * (size - errors)
    z, rate = stats.norm.isf(confidence), (errors + 0.5) / size
    spread = z * math.sqrt(rate * (1 - rate) / size + z**2 / 4 / size**2)
    return size * (rate + z**2 / 2 / size + spread) / (1 + z**2 / size) - errors
