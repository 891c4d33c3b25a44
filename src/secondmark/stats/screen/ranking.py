"""A unit's p-value: the rank of its likelihood ratio among the honest copies of units that are like it.

What an honest unit's ratio looks like depends on how many sheets it has and on how well they scored. So units of about
the same size and score form a peer group. A unit is ranked among the copies of its own group, and of the nearest other
groups, as many as it takes to find enough copies with a ratio as high (after Besag and Clifford's sequential p-value).
An ordinary ratio is thus judged by the closest peers, and only a rare one by a wide circle.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from secondmark.stats.arrays import Floats, Integers

# The width of a peer group, in the log of the number of sheets and in the log-odds of a wrong answer.
_SIZE_STEP, _SCORE_STEP = 0.15, 0.25
# The circle stops widening when this many copies in it are as high, which gives p to about a fifth of itself,
_ENOUGH_AS_HIGH = 20
# or when it has this many copies.
_ENOUGH_COPIES = 20_000
# The copies' tail is trusted down to this many of them.
_FEWEST_IN_TAIL = 50
# Log ratios that differ by less than this are equal but for rounding.
_TIE = 1e-9


@dataclass(frozen=True)
class PeerGroups:
    group: Integers
    """Each unit's group."""
    places: Floats
    """Groups x 2: each group's size and score, in steps."""

    @classmethod
    def of(cls, sheets: Integers, answers: Integers, wrong_answers: Integers) -> "PeerGroups":
        """From each unit's numbers of these."""
        wrong_odds = (wrong_answers + 0.5) / (answers - wrong_answers + 0.5)
        size = np.rint(np.log(sheets) / _SIZE_STEP)
        score = np.rint(np.log(wrong_odds) / _SCORE_STEP)
        # A pair of numbers as one complex number, because np.unique is slow on rows.
        places, group = np.unique(size + 1j * score, return_inverse=True)
        return cls(group, np.column_stack([places.real, places.imag]))

    def members(self) -> list[Integers]:
        """The units of each group."""
        return np.split(np.argsort(self.group, kind="stable"), np.bincount(self.group).cumsum()[:-1])

    def nearest_first(self, group: int) -> Integers:
        return np.argsort(np.square(self.places - self.places[group]).sum(axis=1), kind="stable")


def rank_among_peers(log_ratios: Floats, honest: Floats, peers: PeerGroups) -> Floats:
    """`honest` is copies x units. A unit or a copy without erasures has NaN for its ratio, and such a unit for p."""
    members = peers.members()
    copies_by_group = [_sorted_without_nan(honest[:, units]) for units in members]
    p_values = np.full(len(log_ratios), np.nan)
    for group, units in enumerate(members):
        tested = units[~np.isnan(log_ratios[units])]
        circle = _widest_circle(copies_by_group, peers.nearest_first(group))
        p_values[tested] = _rank(log_ratios[tested], list(circle))
    return p_values


def tail(log_ratios: Floats, honest: Floats) -> Floats:
    """The share of `honest` log ratios that is as high, raised by its standard error.

    Where they run out, the tail falls in proportion to the ratio. That holds for any likelihood ratio whose
    alternative is spread widely, from a ratio of about 1 on.
    """
    honest = np.sort(honest)
    if not len(honest):
        return np.exp(-np.maximum(log_ratios, 0))
    anchor = max(honest[max(len(honest) - _FEWEST_IN_TAIL, 0)], 1.0)
    as_high = _count_as_high(np.minimum(log_ratios, anchor), honest)
    share = np.minimum((as_high + np.sqrt(as_high + 1) + 1) / (len(honest) + 1), 1)
    return share * np.exp(-np.maximum(log_ratios - anchor, 0))


def _widest_circle(copies_by_group: Sequence[Floats], nearest_first: Integers) -> Iterator[Floats]:
    copies = 0
    for group in nearest_first:
        yield copies_by_group[group]
        copies += len(copies_by_group[group])
        if copies >= _ENOUGH_COPIES:
            return


def _rank(log_ratios: Floats, circle: Sequence[Floats]) -> Floats:
    """p = (1 + copies as high) / (1 + copies), over as many of the `circle`'s groups as each ratio needs."""
    p_values = np.full(len(log_ratios), np.nan)
    as_high = np.zeros(len(log_ratios))
    waiting = np.arange(len(log_ratios))
    copies = 0
    for honest in circle:
        copies += len(honest)
        as_high[waiting] += _count_as_high(log_ratios[waiting], honest)
        p_values[waiting] = (1 + as_high[waiting]) / (1 + copies)
        waiting = waiting[as_high[waiting] < _ENOUGH_AS_HIGH]
        if not len(waiting):
            return p_values
    p_values[waiting] = tail(log_ratios[waiting], np.concatenate(circle))
    return p_values


def _count_as_high(log_ratios: Floats, sorted_honest: Floats) -> Integers:
    return len(sorted_honest) - np.searchsorted(sorted_honest, log_ratios - _TIE)


def _sorted_without_nan(values: Floats) -> Floats:
    return np.sort(values[~np.isnan(values)])
