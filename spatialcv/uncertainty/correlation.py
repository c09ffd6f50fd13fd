"""The correlation of errors in space and time, and its sum over the pairs in each group of rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spatialcv._common import Array, chunks

_DRAWS = 64  # twice over, stand for a larger group
_PAIRS_AT_ONCE = 1 << 17
_FORGOTTEN = 40.0  # exp(-40) is nothing
_TABLE = 4096  # distances at which the correlation is worked out


class Members(NamedTuple):
    """Rows in order of their group, then of their place, then of their time."""

    group: Array
    #: The same number for rows at the same place.
    place: Array
    #: Each row's weight in its mean, times the standard deviation of its error.
    size: Array
    time: Array | None = None

    def take(self, rows: Array) -> "Members":
        return Members(*(None if values is None else values[rows] for values in self))  # type: ignore[arg-type]

    def thinned(self, most: int, seed: int = 0) -> "Members":
        """Each larger group as one draw from each of ``most`` parts of equal size."""
        counts = np.bincount(self.group)
        if not len(large := np.flatnonzero(counts > most)):
            return self
        totals, stop = np.bincount(self.group, self.size), counts.cumsum()[large, None]
        reached = (self.size / totals[self.group]).cumsum()
        shares = (np.arange(most) + np.random.RandomState(seed).uniform(size=most)) / most
        drawn = reached.searchsorted(reached[stop - 1] - 1 + shares)
        drawn = drawn.clip(stop - counts[large, None], stop - 1).ravel()
        some = self.take(np.sort(np.r_[np.flatnonzero(counts[self.group] <= most), drawn]))
        is_drawn = counts[some.group] > most
        return some._replace(size=np.where(is_drawn, totals[some.group] / most, some.size))


@dataclass(frozen=True, eq=False)
class Correlation:
    """``lasting(d) + passing(d) · memory(t)``, for errors a distance d and a time t apart.

    Each of the three is a sum of exponentials. What ``lasting`` and ``passing`` lack of their
    shares belongs to one place alone, and what ``memory`` lacks of 1 belongs to one time alone.
    """

    #: The last is infinite, for an error that the whole area shares.
    ranges: Array
    lasting: Array
    passing: Array
    #: The share of the variance that stays at a place for good.
    lasting_share: float
    durations: Array
    memory: Array

    def disattenuated(self, reliability: float) -> "Correlation":
        """That of the true errors, if these were seen with noise that is each row's alone."""
        if reliability == 1:
            return self
        share = min(self.lasting_share / reliability, 1)
        memory = self.memory * (1 - self.lasting_share) / max(1 - share, 1e-9)

        def raised(part: Array, most: float) -> Array:
            """Any excess comes off the shortest ranges, which noise is most easily taken for."""
            from_longest = (part[::-1] / reliability).cumsum().clip(max=most)
            return np.diff(from_longest, prepend=0)[::-1]

        return replace(
            self,
            lasting=raised(self.lasting, share),
            passing=raised(self.passing, 1 - share),
            lasting_share=share,
            memory=raised(memory, 1),
        )

    def remembered(self, lag: Array) -> Array:
        terms = (w * np.exp(-lag / d) for w, d in zip(self.memory, self.durations, strict=True))
        return np.where(lag == 0, 1.0, sum(terms))

    def over_steps(self, n_steps: Array, spacing: Array) -> Array:
        """The mean ``memory`` between different ones of n evenly spaced steps."""
        n, fading = n_steps[:, None], spacing[:, None].clip(1e-300) / self.durations
        lost = -np.expm1(-fading.clip(1e-6))
        sums = (1 - lost) * (n * lost + np.expm1(-n * fading.clip(1e-6))) / lost**2
        return 2 * sums @ self.memory / (n_steps * (n_steps - 1)).clip(1)

    def at_one_place(self, memory: Array) -> Array:
        return self.lasting_share + (1 - self.lasting_share) * memory

    def within_places(self, rows: Members, n_groups: int) -> Array:
        """``Σ sizeᵢ sizeⱼ Rᵢⱼ`` over the pairs of different rows that share a place."""
        is_new = np.r_[True, (np.diff(rows.group) != 0) | (np.diff(rows.place) != 0)]
        if is_new.all():
            return np.zeros(n_groups)
        gap = np.zeros(len(is_new)) if rows.time is None else np.diff(rows.time, prepend=0)
        share, logs = self.lasting_share, np.log(rows.size)
        fadings = [0 * gap, *(gap / d for d in self.durations), _FORGOTTEN * (gap != 0)]
        weights = [share, *(1 - share) * self.memory, (1 - share) * (1 - self.memory.sum())]
        earlier = np.zeros(len(gap))
        for weight, fading in zip(weights, fadings, strict=True):
            if weight > 0:  # a running sum of the earlier rows, each faded by the time since
                clock = np.where(is_new, 2 * _FORGOTTEN, fading.clip(max=_FORGOTTEN)).cumsum()
                running = np.logaddexp.accumulate(logs + clock)
                earlier[1:] += weight * np.exp(running[:-1] - clock[1:])
        return 2 * np.bincount(rows.group, rows.size * earlier * ~is_new, n_groups)

    def between_places(self, rows: Members, points: Array, n_groups: int) -> tuple[Array, Array]:
        """The mean lasting and passing correlation of each group's pairs at different places.

        ``points`` has a line for each place. If the rows have times, the second includes memory.
        """
        first, second = rows.thinned(_DRAWS, 0), rows.thinned(_DRAWS, 1)
        counts = np.bincount(first.group, minlength=n_groups)
        starts, found = counts.cumsum() - counts, np.zeros((2, n_groups))
        moves = (np.diff(rows.group) == 0) & (np.diff(rows.place) != 0)
        spread_out = np.unique(rows.group[1:][moves])
        for count in np.unique(counts[spread_out]):
            alike = spread_out[counts[spread_out] == count]
            for part in chunks(len(alike), _PAIRS_AT_ONCE // count**2):
                own = starts[alike[part], None] + np.arange(count)
                these, those = first.take(own[:, :, None]), second.take(own[:, None])
                found[:, alike[part]] = self._of_pairs(these, those, points)
        return found[0], found[1]

    def _of_pairs(self, these: Members, those: Members, points: Array) -> Array:
        squares = sum((axis[these.place] - axis[those.place]) ** 2 for axis in points.T)
        where = (np.log1p(np.sqrt(squares) / self._step) * 256 + 0.5).astype(np.intp)
        lasting, passing = self._by_distance.take(where, axis=1, mode="clip")
        if these.time is not None and those.time is not None:
            passing = passing * self.remembered(np.abs(these.time - those.time))
        weights = these.size * those.size * (these.place != those.place)
        sums = [np.einsum("gij,gij->g", weights, part) for part in (lasting, passing)]
        return np.array(sums) / weights.sum(axis=(1, 2)).clip(1e-300)

    @property
    def _step(self) -> float:
        return float(self.ranges[0]) / 4

    @cached_property
    def _by_distance(self) -> Array:
        distances = self._step * np.expm1(np.arange(_TABLE) / 256)
        return np.array([self.lasting, self.passing]) @ np.exp(-distances / self.ranges[:, None])
