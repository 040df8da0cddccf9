"""The priors of a population's means and spreads."""

from __future__ import annotations

import numpy as np

from maaddm_bridge.core.parameters import Floats, Parameter
from maaddm_bridge.inference.group.population import Population

# As shares of a parameter's range: the scale of a spread's half-normal prior, and its least value. Where everyone
# can sit at a limit of the model, a spread near 0 would leave the mean a sliver of room in which chains stick.
SPREAD_SCALE, _MIN_SPREAD, _MIN_SPREAD_AT_LIMIT = 0.25, 1e-5, 2e-3


class Hyperpriors:
    """A mean has its parameter's prior. `centre` and `precision` are a normal stand-in for that, to propose from."""

    def __init__(self, population: Population) -> None:
        self._priors = population.mean_priors
        self._low, self._high = np.array(
            [[own.low for own in self._priors], [own.high for own in self._priors]]
        )
        self.centre, self.precision = np.array([_normal_through(prior) for prior in self._priors]).T
        width = population.width[population.term_of_spread]
        declared = [population.own.priors[p] for p in population.term_of_spread]
        limited = [own.low == own.limits[0] or own.high == own.limits[1] for own in declared]
        self.scale = SPREAD_SCALE * width
        self.floor = np.where(limited, _MIN_SPREAD_AT_LIMIT, _MIN_SPREAD) * width

    def of_means(self, means: Floats) -> Floats:
        """Each mean's log prior, up to a constant."""
        inside = (means > self._low) & (means < self._high)
        density = np.where(inside, 0.0, -np.inf)
        for k, prior in enumerate(self._priors):
            if prior.family != "uniform":
                density[..., k] += prior.log_prior(np.where(inside[..., k], means[..., k], prior.start))[0]
        return density

    def beyond_normal(self, means: Floats) -> Floats:
        """What each mean's log prior has over its normal stand-in."""
        return self.of_means(means) + 0.5 * self.precision * (means - self.centre) ** 2

    @property
    def as_normal(self) -> Floats:
        """For the means and then the spreads: rows of least and greatest values, centres and precisions."""
        means = [self._low, self._high, self.centre, self.precision]
        return np.hstack([means, [self.floor, self.scale + np.inf, 0 * self.scale, self.scale**-2]])

    def of_spreads(self, spreads: Floats) -> Floats:
        return -0.5 * (spreads / self.scale) ** 2


def _normal_through(prior: Parameter) -> tuple[float, float]:
    """A prior's mean and precision."""
    low, high = prior.low, prior.high
    for _ in range(2):  # the second grid resolves a prior that is narrow against its range
        grid = np.linspace(low, high, 2002)[1:-1]
        density = prior.log_prior(grid)[0]
        weights = np.exp(density - density.max())
        mean = float(np.average(grid, weights=weights))
        sd = float(np.sqrt(np.average((grid - mean) ** 2, weights=weights) + (grid[1] - grid[0]) ** 2))
        low, high = max(low, mean - 8 * sd), min(high, mean + 8 * sd)
    # A flat prior's own moments would pull proposals away from the ends of its range.
    return mean, (3 * sd if prior.family == "uniform" else sd) ** -2
