"""Scales on which the errors of skewed or bounded values are more alike."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from spatialcv._common import Array

_OFFSET = 0.1  # of the mean, added first, so that zeros are not far out


@dataclass(frozen=True)
class Scale:
    """The values as they are, with the limits that no observation passed."""

    least: float
    most: float
    offset: float = 0.0

    def possible(self, values: Array) -> Array:
        return np.clip(values, self.least, self.most)

    def forward(self, values: Array) -> Array:
        return values

    def back(self, scaled: Array) -> Array:
        return scaled

    def slope(self, values: Array) -> Array:
        """How much these values change with one unit of the scale."""
        return np.ones_like(values)


class Root(Scale):
    def forward(self, values: Array) -> Array:
        return np.sqrt(self.possible(values) + self.offset)

    def back(self, scaled: Array) -> Array:
        return scaled.clip(min=0) ** 2 - self.offset

    def slope(self, values: Array) -> Array:
        return 2 * self.forward(values)


class Log(Scale):
    def forward(self, values: Array) -> Array:
        return np.log(self.possible(values) + self.offset)

    def back(self, scaled: Array) -> Array:
        return np.exp(scaled) - self.offset

    def slope(self, values: Array) -> Array:
        return self.possible(values) + self.offset


class Logit(Scale):
    def forward(self, values: Array) -> Array:
        return logit((self.possible(values) + self.offset) / (1 + 2 * self.offset))

    def back(self, scaled: Array) -> Array:
        return expit(scaled) * (1 + 2 * self.offset) - self.offset

    def slope(self, values: Array) -> Array:
        values = self.possible(values)
        return (values + self.offset) * (1 + self.offset - values) / (1 + 2 * self.offset)


def scales_for(observed: Array) -> list[Scale]:
    """Those that could suit these values, the plainest first.

    Examples:
        >>> [type(scale).__name__ for scale in scales_for(np.array([0.2, 3.0]))]
        ['Scale', 'Root', 'Log']
    """
    low, high, mean = observed.min(), observed.max(), float(observed.mean())
    if low < 0:
        return [Scale(-np.inf, 0 if high <= 0 else np.inf)]
    most = 1 if high <= 1 else np.inf
    if low == high:
        return [Scale(0, most)]
    scales = [Scale(0, most), Root(0, most, _OFFSET**2 * mean), Log(0, most, _OFFSET * mean)]
    return scales + [Logit(0, 1, _OFFSET * min(mean, 1 - mean))] * (most == 1)
