"""How well item parameters from elsewhere fit a group's answers, whatever the group's ability."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, chdtri, softmax

from secondmark.stats.arrays import Booleans, Floats, Integers
from secondmark.stats.likelihood import Patterns
from secondmark.stats.models import Items, score_marks

_NODES = np.linspace(-10, 10, 161)
_MEANS, _SDS = (grid.ravel() for grid in np.meshgrid(np.arange(-6, 6.1, 0.25), [0.25, 0.5, 0.75, 1, 1.2, 1.4, 2, 3, 5]))
# An item is flat if its chance of a right answer changes by less than this from ability -4 to 4.
_LEAST_RISE = 0.05
# No fault is found unless sampling error would produce it less often than this.
_ALPHA = 1e-5


@dataclass(frozen=True)
class SuppliedFit:
    log_likelihoods: Floats
    """The marginal log-likelihood under a normal ability with each of _MEANS and _SDS."""
    gaps: Floats
    """Each item's share right, less the share that the students' posterior abilities predict."""
    gap_variances: Floats
    """Their sampling variances. An item without answers has a gap of 0 and a variance of 0."""

    @property
    def mean(self) -> float:
        return float(_MEANS[self.log_likelihoods.argmax()])

    @property
    def sd(self) -> float:
        return float(_SDS[self.log_likelihoods.argmax()])

    def is_beyond(self, mean: float, sd: float) -> bool:
        """Whether a likelihood-ratio test rules out every group with a mean within +-`mean` and an SD up to `sd`."""
        within = self.log_likelihoods[(np.abs(_MEANS) <= mean) & (sd >= _SDS)].max()
        return bool(chdtrc(2, 2 * (self.log_likelihoods.max() - within)) < _ALPHA)

    def typical_gap(self) -> float:
        """sqrt(mean(gap^2 - variance)), or 0 unless the chi-square test of all gaps finds more than sampling error."""
        answered = self.gap_variances > 0
        squares, variances = self.gaps[answered] ** 2, self.gap_variances[answered]
        if not answered.any() or chdtrc(len(squares), (squares / variances).sum()) > _ALPHA:
            return 0.0
        return float(np.sqrt(max((squares - variances).mean(), 0)))

    def gaps_beyond(self, limit: float) -> Booleans:
        """The items whose gap is clearly wider than `limit`."""
        return np.abs(self.gaps) > limit + np.sqrt(chdtri(1, _ALPHA) * self.gap_variances)


def flat_items(items: Items) -> Booleans:
    low, high = items.right_chances(np.array([-4.0, 4.0]))
    return np.abs(high - low) < _LEAST_RISE


def fit_supplied(items: Items, responses: Integers) -> SuppliedFit:
    """`responses` is students x items in the model's coding, and has at least one student."""
    patterns = Patterns.pack(responses, items.right.shape[1])
    (curves,) = patterns.sums(np.log(items.probabilities(_NODES)), len(responses))
    likelihoods = softmax(curves, axis=1)
    # The floor keeps a student far out in the tail from underflowing.
    priors = softmax(-(((_NODES[:, None] - _MEANS) / _SDS) ** 2) / 2, axis=0) + 1e-300
    log_likelihoods = np.log(likelihoods @ priors).sum(axis=0)

    posteriors = likelihoods * priors[:, log_likelihoods.argmax()]
    predicted = (posteriors / posteriors.sum(axis=1, keepdims=True)) @ items.right_chances(_NODES)
    scores = score_marks(responses, items.right)
    answered = scores >= 0
    answers = np.maximum(answered.sum(axis=0), 1)
    gaps = (answered * (scores - predicted)).sum(axis=0) / answers
    # No answer's variance exceeds 1/4. With that bound, one lucky answer to a very hard item proves nothing.
    return SuppliedFit(log_likelihoods, gaps, answered.any(axis=0) / (4 * answers))
