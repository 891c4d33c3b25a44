"""From a form's marks to the cells that the screen weighs."""

from dataclasses import dataclass

import numpy as np

from secondmark.stats.ability import BOUNDS, estimate_abilities
from secondmark.stats.arrays import Floats, Integers
from secondmark.stats.models import MISSING, Items, score_marks
from secondmark.stats.screen.sheets import ERASED, IGNORED
from secondmark.stats.screen.slips import find_slips
from secondmark.stats.shards import shard_slices

_STEP = 0.125
ABILITIES = np.arange(-BOUNDS["map"], BOUNDS["map"] + _STEP / 2, _STEP)
# The item model is not trusted with longer odds than these.
_CHANCE_RANGE = (0.05, 0.95)


@dataclass(frozen=True)
class Reading:
    """`chances` is ABILITIES x items, NaN for an item outside the model. The rest has one row a sheet."""

    chances: Floats
    cells: Integers
    ability_node: Integers
    """The nearest of ABILITIES to the ability in all final answers, which honest erasing does not bias."""
    shifted_erasures: Integers
    redone_erasures: Integers
    guessing_odds: Floats


def read_cells(
    items: Items,
    responses: Integers,
    theta: Floats,
    marks: tuple[Integers, Integers],
    counted: Integers,
    modelled: Integers,
    options: int,
) -> Reading:
    """`responses` are to the model's items and `theta` is from the unerased ones.

    `marks` are the final and the erased options of every item in the order of the sheet. The result has the
    `counted` ones, and the model the `modelled` ones of those.
    """
    chances = np.full((len(ABILITIES), len(counted)), np.nan)
    chances[:, modelled] = screened_chances(items)

    def read(rows: slice) -> tuple[Integers, Integers, Integers, Integers, Floats]:
        final, erased = (np.ascontiguousarray(part[rows], np.int8) for part in marks)
        scores = np.full((len(final), len(counted)), MISSING, np.int8)
        scores[:, modelled] = score_marks(responses[rows], items.right)
        node = _nearest(theta[rows])
        slips = find_slips((final, erased), counted, scores, np.nan_to_num(chances, nan=0.5), node, options)

        changed = (erased.take(counted, axis=1) >= 0) & ~np.isnan(chances[0])
        cells = np.maximum(scores, 0) + changed * np.int8(ERASED)
        cells[((scores < 0) & ~changed) | slips.shifted | slips.redone | np.isnan(theta[rows, None])] = IGNORED
        shifted, redone = (np.count_nonzero(changed & slip, axis=1) for slip in (slips.shifted, slips.redone))
        ability, _ = estimate_abilities(items, responses[rows], "map")
        return cells, _nearest(ability), shifted, redone, slips.guessing_odds

    parts = zip(*map(read, shard_slices(len(responses))), strict=True)
    return Reading(chances, *map(np.concatenate, parts))


def screened_chances(items: Items) -> Floats:
    """ABILITIES x items."""
    return np.clip(items.right_chances(ABILITIES), *_CHANCE_RANGE)


def _nearest(theta: Floats) -> Integers:
    return np.rint((np.nan_to_num(theta) - ABILITIES[0]) / _STEP).astype(np.int64)
