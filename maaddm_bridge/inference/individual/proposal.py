"""A mixture of t distributions, fitted to a posterior by importance sampling, for the chains to propose from."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Sequence

import numpy as np

from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.inference.individual.emulator import Screen
from maaddm_bridge.inference.individual.ridges import Slice
from maaddm_bridge.inference.individual.target import FLAT_VARIANCE, Target
from maaddm_bridge.inference.parameter_map import ParameterMap

# A t distribution this heavy-tailed covers a normal one best when its scale is a little under the variance.
_DEGREES, _SCALE = 6.0, 0.85
# The proposal's shares for the posterior, for the flattened posterior, and for the guards.
_SHARES = (0.55, 0.35, 0.1)
# The share of the ridge's slices at first, and later; and the power that evens out their masses.
_FIRST_RIDGE_SHARE, _RIDGE_SHARE, _RIDGE_FLATTENING = 0.7, 0.2, 0.6
# A point with this share of the squared weights gets a component of its own. Those have a share together.
_OUTWEIGHS, _PATCH_SHARE, _MAX_PATCHES = 0.06, 0.25, 16
_FLATTENING, _LOOSE_SD = 0.32, 0.12
_MAX_COMPONENTS, _EM_STEPS, _POINTS_PER_NUMBER = 6, 6, 3


class Mixture:
    def __init__(self, weights: Floats, means: Floats, covariances: Floats) -> None:
        self.weights, self.means, self.covariances = weights / weights.sum(), means, covariances
        self._roots = np.linalg.cholesky(covariances)
        count, size = means.shape
        inverses = np.linalg.inv(self._roots)
        # All components whiten a point in one product.
        self._whiten = inverses.reshape(count * size, size).T.copy()
        self._shift = np.einsum("kij,kj->ki", inverses, means).ravel()
        self._sum_by_component = np.kron(np.eye(count), np.full((size, 1), 1 / _DEGREES))
        self._heights = self.weights / np.einsum("kii->ki", self._roots).prod(axis=1)
        self._power = -(_DEGREES + size) / 2

    def parts(self, points: Floats) -> Floats:
        """Each component's weighted density, up to a factor that depends on the dimension alone."""
        white = points @ self._whiten - self._shift
        return self._heights * (1 + (white * white) @ self._sum_by_component) ** self._power

    def log_density(self, points: Floats) -> Floats:
        return np.log(self.parts(points).sum(axis=1))

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        component = rng.choice(len(self.weights), count, p=self.weights)
        stretch = np.sqrt(_DEGREES / rng.chisquare(_DEGREES, (count, 1)))
        white = rng.standard_normal((count, self.means.shape[1])) * stretch
        return self.means[component] + np.einsum("nij,nj->ni", self._roots[component], white)


class Proposal:
    """A mixture, within the target's range, and perhaps thinned out by a screen."""

    def __init__(self, mixture: Mixture, screen: Screen | None = None) -> None:
        self.mixture, self._screen = mixture, screen

    def log_density(self, points: Floats) -> Floats:
        """Of a point's being drawn and kept."""
        log_density = self.mixture.log_density(points)
        return log_density + np.log(self._screen.chance(points, log_density)) if self._screen else log_density

    def draw(self, count: int, target: Target, rng: np.random.Generator) -> tuple[Floats, int]:
        """Points, and about how many were drawn to keep these."""
        kept, tried = np.empty((0, target.size)), 0
        while len(kept) < count:
            points = self.mixture.draw(count + count // 4, rng)
            tried, points = tried + len(points), points[target.inside(points)]
            if self._screen:
                points = points[
                    rng.random(len(points)) < self._screen.chance(points, self.mixture.log_density(points))
                ]
            kept = np.vstack([kept, points])
        return kept[:count], round(tried * count / len(kept))


class Adaptation:
    """Draws from the proposal, weighs the draws by the posterior, and refits the proposal to all so far.

    A point weighs too much wherever the posterior far exceeds the proposal, so the tails matter most. Part of the
    proposal therefore follows a flattened posterior, and part the `ridge`.
    """

    def __init__(self, target: Target, rng: np.random.Generator, ridge: Sequence[Slice] = ()) -> None:
        self._target, self._rng = target, rng
        self._covariance = target.covariance
        normal = _single(target.mean, 1.2 * target.covariance)
        self._ridge = _along(ridge) if ridge else None
        first = _blend(
            [normal, _guards(target.mean, target.covariance)], [0.6, 0.4] if ridge else [0.75, 0.25]
        )
        self.proposal = Proposal(self._with_ridge(first, _FIRST_RIDGE_SHARE))
        self._patches: deque[Mixture] = deque(maxlen=_MAX_PATCHES)
        self._used: Counter[Proposal] = Counter()  # how many draws each proposal has made
        self.points, self._log_density = np.empty((0, target.size)), np.empty(0)
        # At each point, the density of the present proposal, and the summed densities of all earlier draws.
        self._present, self._earlier = np.empty(0), np.empty(0)
        self.efficiency = 0.0  # the effective share of the last batch

    def draw(self, count: int) -> tuple[Floats, Floats, Floats]:
        """New points, with the posterior's and the proposal's log density at each."""
        points, tried = self.proposal.draw(count, self._target, self._rng)
        log_density, log_proposal = self._target.log_density(points), self.proposal.log_density(points)
        earlier = np.zeros(count)
        for used, draws in self._used.items():
            if used is not self.proposal:
                earlier += draws * np.exp(used.log_density(points))
        self._used[self.proposal] += tried
        self.points, self._log_density = (
            np.vstack([self.points, points]),
            np.append(self._log_density, log_density),
        )
        self._present, self._earlier = (
            np.append(self._present, np.exp(log_proposal)),
            np.append(self._earlier, earlier),
        )
        self.efficiency = _effective_size(_normalised(log_density - log_proposal)) / count
        return points, log_density, log_proposal

    @property
    def _pooled(self) -> Floats:
        """All points together come from the mixture of the proposals so far (Cornuet, Marin, Mira & Robert 2012)."""
        return self._earlier + self._used[self.proposal] * self._present

    @property
    def weights(self) -> Floats:
        return _normalised(self._log_density - np.log(self._pooled))

    @property
    def capped_weights(self) -> Floats:
        return _capped(self._log_density - np.log(self._pooled))

    def refit(self) -> None:
        self._patch()
        weights, self._earlier = self.capped_weights, self._pooled
        core, _, self._covariance = self._fit(weights, self._covariance)
        flat_weights = _capped(_FLATTENING * self._log_density - np.log(self._earlier))
        flattened, *moments = self._fit(flat_weights, self._covariance)
        mixture = self._with_ridge(_blend([core, flattened, _guards(*moments)], _SHARES), _RIDGE_SHARE)
        if self._patches:
            mixture = _blend(
                [mixture, *self._patches],
                [1 - _PATCH_SHARE, *[_PATCH_SHARE / len(self._patches)] * len(self._patches)],
            )
        log_mixture, screen = mixture.log_density(self.points), None
        if self._target.costly:
            screen = Screen.fitted(self.points, self._log_density, log_mixture, weights)
        self.proposal = Proposal(mixture, screen)
        self._present = np.exp(log_mixture) * (screen.chance(self.points, log_mixture) if screen else 1.0)

    def _patch(self) -> None:
        """Centre a component on each point that weighs far too much (Raftery & Bao 2010).

        It has found a narrow branch, which a fit to all points would go on missing.
        """
        if len(self._used) < 2:  # the first proposal misses everywhere
            return
        squares = self.weights**2
        for point in self.points[squares > _OUTWEIGHS * squares.sum()]:
            self._patches.append(_single(point, self._target.covariance_at(point)))

    def _with_ridge(self, mixture: Mixture, share: float) -> Mixture:
        return _blend([mixture, self._ridge], [1 - share, share]) if self._ridge else mixture

    def _fit(self, weights: Floats, earlier: Floats) -> tuple[Mixture, Floats, Floats]:
        """A mixture fitted by expectation-maximisation, and the mean and covariance of the whole."""
        kept, effective, size = weights > 0.02 / len(weights), _effective_size(weights), self._target.size
        points, counts = self.points[kept], weights[kept] * effective
        (mean,), (covariance,) = _moments(points, counts[:, None], earlier)
        n_components = min(int(effective / (_POINTS_PER_NUMBER * size * (size + 3) / 2)), _MAX_COMPONENTS)
        if n_components < 2:
            return _single(mean, covariance), mean, covariance
        # Equal slices along the most skewed coordinate put a component on its tail from the start.
        skew = np.abs(counts @ ((points - mean) / np.sqrt(np.diag(covariance))) ** 3)
        order = np.argsort(points[:, skew.argmax()])
        slices = np.empty(len(points), dtype=np.int64)
        slices[order] = np.minimum(counts[order].cumsum() / counts.sum() * n_components, n_components - 1)
        parts = np.eye(n_components)[slices]
        for _ in range(_EM_STEPS):
            owned = parts * (counts / parts.sum(axis=1))[:, None]
            means, covariances = _moments(points, owned, 0.5 * covariance)
            mixture = Mixture(owned.sum(axis=0) + 1, means, _SCALE * covariances)
            parts = mixture.parts(points)
        return mixture, mean, covariance


def importance_sample(mapping: ParameterMap, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Points and their weights: several times faster than chains, where only a posterior mean is needed."""
    target = Target(mapping)
    adaptation = Adaptation(target, rng)
    adaptation.draw(100 * target.size)
    adaptation.refit()
    adaptation.draw(100 * target.size)
    return target.natural(adaptation.points), adaptation.capped_weights


def _moments(points: Floats, weights: Floats, fallback: Floats) -> tuple[Floats, Floats]:
    """A mean and covariance per column of weights. `fallback` counts as a few points, to keep each regular."""
    totals, borrowed = weights.sum(axis=0) + 1e-9, points.shape[1] / 2 + 1
    means = weights.T @ points / totals[:, None]
    scatter = [
        ((points - mean).T * own) @ (points - mean) for mean, own in zip(means, weights.T, strict=True)
    ]
    return means, (np.array(scatter) + borrowed * fallback) / (totals + borrowed)[:, None, None]


def _single(mean: Floats, covariance: Floats) -> Mixture:
    return Mixture(np.ones(1), mean[None], covariance[None])


def _along(ridge: Sequence[Slice]) -> Mixture:
    log_masses, centres, covariances = map(np.array, zip(*ridge, strict=True))
    return Mixture(_normalised(_RIDGE_FLATTENING * log_masses), centres, covariances)


def _guards(mean: Floats, covariance: Floats) -> Mixture:
    """The whole, widened; and a scout for second modes, over the full range of each loosely known parameter."""
    variances = np.diag(covariance)
    loose = variances > _LOOSE_SD**2
    scout = np.diag(np.where(loose, FLAT_VARIANCE, 2 * variances))
    return Mixture(
        np.ones(2), np.array([mean, np.where(loose, 0.0, mean)]), np.array([2.5 * covariance, scout])
    )


def _blend(mixtures: Sequence[Mixture], shares: Sequence[float]) -> Mixture:
    return Mixture(
        np.concatenate([share * mixture.weights for mixture, share in zip(mixtures, shares, strict=True)]),
        np.concatenate([mixture.means for mixture in mixtures]),
        np.concatenate([mixture.covariances for mixture in mixtures]),
    )


def _capped(log_weights: Floats) -> Floats:
    """Normalised weights, with the few largest cut down: they would collapse a fit onto their points."""
    cap = np.sort(log_weights)[-int(np.sqrt(len(log_weights)) / 5) - 1]
    return _normalised(np.minimum(log_weights, cap) if np.isfinite(cap) else log_weights)


def _normalised(log_weights: Floats) -> Floats:
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def _effective_size(weights: Floats) -> float:
    return float(1 / (weights @ weights))
