"""A mixture of t distributions, fitted to a posterior by importance sampling, for the chains to propose from."""

from __future__ import annotations

import numpy as np

from maaddm_bridge.design import Design
from maaddm_bridge.parameters import Floats
from maaddm_bridge.sampling.target import FLAT_VARIANCE, Target

_DEGREES = 10.0
_GUARD_WEIGHTS, _GUARD_VARIANCE, _LOOSE_SD = (0.07, 0.04), 3.0, 0.12
_MOST_COMPONENTS, _EM_STEPS = 5, 10


class Mixture:
    def __init__(self, weights: Floats, means: Floats, covariances: Floats) -> None:
        self.weights, self.means = weights / weights.sum(), means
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


class Adaptation:
    """Draws from the proposal, weighs the draws by the posterior, and refits the proposal to all so far."""

    def __init__(self, target: Target, rng: np.random.Generator) -> None:
        self._target, self._rng = target, rng
        mean, self._covariance = target.mean, target.covariance
        self.proposal = _guarded(np.ones(1), mean[None], 1.2 * self._covariance[None], mean, self._covariance)
        self._rounds: list[tuple[int, Mixture]] = []
        self.points, self._log_density = np.empty((0, target.size)), np.empty(0)
        self.weights = np.empty(0)
        self.efficiency = 0.0  # the effective share of the last round's draws

    def improve(self, count: int) -> None:
        points = self.proposal.draw(count, self._rng)
        points = points[self._target.inside(points)]
        log_density = self._target.log_density(points)
        weights = _normalised(log_density - self.proposal.log_density(points))
        self.efficiency = _effective_size(weights) / len(points)
        self._rounds.append((count, self.proposal))
        self.points = np.vstack([self.points, points])
        self._log_density = np.append(self._log_density, log_density)
        # The pooled draws come from the mixture of all rounds' proposals.
        pooled = sum(size * proposal.parts(self.points).sum(axis=1) for size, proposal in self._rounds)
        log_weights = self._log_density - np.log(pooled)
        # A few huge weights would collapse the fit onto their points.
        cap = np.sort(log_weights)[-int(np.sqrt(len(log_weights)) / 4) - 1]
        self.weights = _normalised(np.minimum(log_weights, cap) if np.isfinite(cap) else log_weights)
        self._refit()

    def _refit(self) -> None:
        kept = self.weights > 1e-3 / len(self.weights)
        points, effective = self.points[kept], _effective_size(self.weights)
        weights, size = self.weights[kept] * effective, self._target.size
        means, covariances = _moments(points, weights[:, None], self._covariance)
        mean, self._covariance = means[0], covariances[0]
        count = int(np.clip(effective / (3 * size * (size + 3)), 1, _MOST_COMPONENTS))
        shares = np.ones(count)
        if count > 1:
            seeds = points[self._rng.choice(len(points), count, replace=False, p=weights / weights.sum())]
            means, covariances = (mean + seeds) / 2, np.repeat(0.7 * covariances, count, axis=0)
            for _ in range(_EM_STEPS):
                parts = Mixture(shares, means, covariances).parts(points)
                owned = parts * (weights / parts.sum(axis=1))[:, None]
                shares = owned.sum(axis=0) + 1
                means, covariances = _moments(points, owned, 0.7 * self._covariance)
        self.proposal = _guarded(shares, means, covariances, mean, self._covariance)


def posterior_means(design: Design, rng: np.random.Generator) -> dict[str, float]:
    """Means by importance sampling alone: several times faster than chains, where nothing else is needed."""
    target = Target(design)
    adaptation = Adaptation(target, rng)
    for _ in range(2):
        adaptation.improve(80 * target.size)
    reported = design.report(target.natural(adaptation.points))
    return {label: float(adaptation.weights @ values) for label, values in reported.items()}


def _moments(points: Floats, weights: Floats, fallback: Floats) -> tuple[Floats, Floats]:
    """A mean and covariance per column of weights. `fallback` counts as a few points, to keep each regular."""
    totals, borrowed = weights.sum(axis=0) + 1e-9, points.shape[1] + 2.0
    means = weights.T @ points / totals[:, None]
    scatter = [
        ((points - mean).T * own) @ (points - mean) for mean, own in zip(means, weights.T, strict=True)
    ]
    return means, (np.array(scatter) + borrowed * fallback) / (totals + borrowed)[:, None, None]


def _guarded(shares: Floats, means: Floats, covariances: Floats, mean: Floats, covariance: Floats) -> Mixture:
    """Add two wide components, so that no chain sticks in a tail and no second mode goes unseen.

    One is the whole, widened. The other covers the entire range of each loosely known parameter: where the
    drift is weak, weights and discounts can be anything.
    """
    variances = np.diag(covariance)
    loose = variances > _LOOSE_SD**2
    scout = np.diag(np.where(loose, FLAT_VARIANCE, _GUARD_VARIANCE * variances))
    return Mixture(
        np.append((1 - sum(_GUARD_WEIGHTS)) * shares / shares.sum(), _GUARD_WEIGHTS),
        np.vstack([means, mean, np.where(loose, 0.0, mean)]),
        np.concatenate([0.92 * covariances, [_GUARD_VARIANCE * covariance, scout]]),
    )


def _normalised(log_weights: Floats) -> Floats:
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def _effective_size(weights: Floats) -> float:
    return float(1 / (weights @ weights))
