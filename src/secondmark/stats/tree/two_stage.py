"""The fixed-ability model of van der Linden & Jeon (2012)."""

import numpy as np
from scipy import sparse
from scipy.special import expit

from secondmark.stats.ability import estimate_abilities
from secondmark.stats.arrays import Floats, Integers
from secondmark.stats.calibration import fit_items
from secondmark.stats.models import WRONG_OR_RIGHT
from secondmark.stats.parameters import INTERCEPT_SD, SLOPE_SD
from secondmark.stats.shards import ShardMap
from secondmark.stats.tree.fitting import SLOPE_MEAN
from secondmark.stats.tree.model import WR, WW, Tree, first_scores

_STEP = 0.02


def fit_two_stage(outcomes: Integers, map_shards: ShardMap = map) -> tuple[Tree, Floats]:
    """The model as a tree without node 3, and the abilities.

    The first answers give a 2PL and MAP abilities. With those fixed, whether a wrong answer is corrected is a
    logistic regression on ability for each item, under the tree's priors.
    """
    scores = first_scores(outcomes)
    first = fit_items(scores, "2pl", np.tile(WRONG_OR_RIGHT, (scores.shape[1], 1)), map_shards).items
    ability, _ = estimate_abilities(first, scores, "map")
    steps, group = np.unique(np.rint(np.nan_to_num(ability) / _STEP), return_inverse=True)
    members = sparse.csr_array((np.ones(len(group), np.float32), (group, np.arange(len(group)))))
    kept, corrected = (members @ (outcomes == outcome) for outcome in (WW, WR))
    slope, intercept = _regress(_STEP * steps, corrected.astype(float), (kept + corrected).astype(float)).T

    absent = np.full(len(slope), np.nan)
    slopes, intercepts = np.array([[first.slope[:, 1], slope, absent], [first.intercept[:, 1], intercept, absent]])
    return Tree(slopes, intercepts, np.zeros(len(slope)), np.ones(3)), ability


def _regress(ability: Floats, corrected: Floats, wrong: Floats) -> Floats:
    """Items x (slope, intercept), by Newton's method. The counts are abilities x items."""
    terms, precision = np.column_stack([ability, np.ones(len(ability))]), np.array([SLOPE_SD, INTERCEPT_SD]) ** -2
    mean = np.array([SLOPE_MEAN, np.log((corrected.sum() + 0.5) / (wrong.sum() - corrected.sum() + 0.5))])
    values = np.tile(mean * [0, 1], (wrong.shape[1], 1))
    for _ in range(100):
        chance = expit(terms @ values.T)
        gradient = (corrected - wrong * chance).T @ terms - precision * (values - mean)
        information = np.einsum("gi,gp,gq->ipq", wrong * chance * (1 - chance), terms, terms) + np.diag(precision)
        step = np.linalg.solve(information, gradient[:, :, None])[:, :, 0]
        values += step / np.maximum(np.abs(step).max(axis=1, keepdims=True), 1)
        if np.abs(step).max() < 1e-7:
            break
    return values
