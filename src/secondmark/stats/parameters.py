"""Which item parameters each model estimates, their priors and their starting values."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from secondmark.stats.arrays import Booleans, Floats, Integers
from secondmark.stats.models import Items

# Normal priors, too weak to matter where there are data, keep an option that nobody chooses finite.
SLOPE_SD, INTERCEPT_SD = 3.0, 6.0
TYPICAL_GUESSING, GUESSING_LOGIT_SD = 0.2, 1.0
_LONGEST_STEP = 1.5


@dataclass(frozen=True)
class Layout:
    """Maps a vector of free parameters to items.

    `columns` picks a model's parameters from an item's slopes, intercepts and logit of guessing.
    `index` (items x columns) gives the place of each in the vector; Rasch items share the place of their slope.
    The prior of a right answer's slope is centred `slope_mean` above the other options', with the SD `slope_sd`.
    """

    model: str
    right: Booleans
    columns: Integers
    index: Integers
    slope_mean: float = 1.0
    slope_sd: float = SLOPE_SD

    @classmethod
    def of(cls, model: str, right: Booleans) -> Self:
        items, options = right.shape
        columns = {"nrm": np.arange(2 * options), "3pl": np.array([1, 3, 4])}.get(model, np.array([1, 3]))
        index = np.arange(items * len(columns)).reshape(items, -1)
        if model == "rasch":
            index = np.column_stack([np.zeros(items, int), 1 + np.arange(items)])
        return cls(model, right, columns, index)

    @property
    def size(self) -> int:
        return int(self.index.max()) + 1

    def items(self, vector: Floats) -> Items:
        options = self.right.shape[1]
        values = np.zeros((len(self.right), 2 * options + 1))
        values[:, self.columns] = vector[self.index]
        guessing = expit(values[:, -1]) if self.model == "3pl" else values[:, -1]
        return Items(values[:, :options], values[:, options:-1], guessing, self.right)

    def vector(self, slope: Floats | float, intercept: Floats | float, guessing_logit: float = 0.0) -> Floats:
        options = self.right.shape[1]
        values = np.full((len(self.right), 2 * options + 1), guessing_logit)
        values[:, :options], values[:, options:-1] = slope, intercept
        vector = np.empty(self.size)
        vector[self.index] = values[:, self.columns]
        return vector

    def scores(self, items: Items, nodes: Floats) -> Floats:
        """d log P / d parameter, items x options x columns x nodes."""
        return np.ascontiguousarray(items.scores(nodes)[:, :, self.columns])

    def prior(self) -> tuple[Floats, Floats]:
        """The mean and the precision of each parameter."""
        mean = self.vector(self._relative(self.slope_mean * self.right), 0.0, logit(TYPICAL_GUESSING))
        return mean, self.vector(self.slope_sd**-2, INTERCEPT_SD**-2, GUESSING_LOGIT_SD**-2)

    def start(self, chosen: Floats) -> Floats:
        """Starting values from how often each option was chosen (items x options)."""
        counts = chosen + 0.5
        if self.model == "3pl":
            counts[:, 1] = np.maximum(counts[:, 1] - TYPICAL_GUESSING * counts.sum(axis=1), 0.3 * counts[:, 1])
        slope = self._relative(self.right.astype(float))
        return self.vector(slope, self._relative(np.log(counts)), logit(TYPICAL_GUESSING))

    def start_at(self, log_odds: Floats) -> Floats:
        """Starting values from each item's log-odds of a right answer at ability 0, with the prior's slope."""
        options_alike = np.where(self.right, self.right.sum(axis=1, keepdims=True), (~self.right).sum(axis=1)[:, None])
        intercept = self.right * log_odds[:, None] - np.log(options_alike)
        slope = self._relative(self.slope_mean * self.right)
        return self.vector(slope, self._relative(intercept), logit(TYPICAL_GUESSING))

    def move(self, vector: Floats, step: Floats) -> Floats:
        """Take a step, shortened item by item where it is too long to trust."""
        by_item, moved = step[self.index], np.empty(self.size)
        if self.model != "3pl":
            excess = np.abs(by_item).max(axis=None if self.model == "rasch" else 1, keepdims=True) / _LONGEST_STEP
            moved[self.index] = vector[self.index] + by_item / np.maximum(excess, 1)
            return moved
        # The ridge on which guessing trades off against difficulty is straight in guessing, not in its logit.
        guessing = expit(vector[self.index[:, 2]])
        change = guessing * (1 - guessing) * by_item[:, 2]
        room = np.where(change < 0, 0.8 * guessing, 0.2 * (1 - guessing))
        excess = np.maximum(np.abs(by_item[:, :2]).max(axis=1) / _LONGEST_STEP, np.abs(change) / room).clip(min=1)
        moved[self.index] = vector[self.index] + by_item / excess[:, None]
        moved[self.index[:, 2]] = logit(guessing + change / excess)
        return moved

    def matrix(self, blocks: Floats, diagonal: Floats) -> sparse.csc_array:
        """Assemble one block an item (items x columns x columns) and a diagonal into a matrix over the vector."""
        rows, columns = np.broadcast_arrays(self.index[:, :, None], self.index[:, None, :])
        assembled = sparse.csc_array((blocks.ravel(), (rows.ravel(), columns.ravel())))
        return sparse.csc_array(assembled + sparse.diags_array(diagonal))

    def _relative(self, values: Floats) -> Floats:
        return values - (values.mean(axis=1, keepdims=True) if self.model == "nrm" else values[:, :1])


def complete_information(probabilities: Floats, scores: Floats, counts: Floats) -> Floats:
    """Each item's Fisher information if abilities were known, items x columns x columns."""
    weighted = scores * (probabilities * counts.sum(axis=1, keepdims=True))[:, :, None]
    return (weighted @ scores.swapaxes(2, 3)).sum(axis=1)


def item_gradients(scores: Floats, counts: Floats) -> Floats:
    """The gradient of the log-likelihood, items x columns, by Fisher's identity."""
    return np.einsum("ikcq,ikq->ic", scores, counts)
