"""A slow, plain passage density that shares no code with the package: Gauss-Legendre sums of image kernels."""

import numpy as np
from scipy.special import logsumexp, roots_legendre


def _images(t):
    reach = int(np.ceil(3.5 * np.sqrt(t))) + 1
    return 2.0 * np.arange(-reach, reach + 1)


def _log_transition(t, v, x, y):
    direct = (y - x) ** 2
    total = sum(
        np.exp((direct - (y - x + shift) ** 2) / (2 * t)) - np.exp((direct - (y + x + shift) ** 2) / (2 * t))
        for shift in _images(t)
    )
    return np.log(np.maximum(total, 1e-300)) - (y - x - v * t) ** 2 / (2 * t) - 0.5 * np.log(2 * np.pi * t)


def _log_exit(t, v, x):
    w = 1 - x
    total = sum((w + shift) * np.exp((w**2 - (w + shift) ** 2) / (2 * t)) for shift in _images(t))
    return np.log(np.maximum(total, 1e-300)) - (w - v * t) ** 2 / (2 * t) - 0.5 * np.log(2 * np.pi * t**3)


def log_density(drifts, durations_ms, sigma, z=0.5, choice=0):
    """Per ms, of reaching the bound of `choice` (0 is +1) as the last dwell ends; or, for None, of neither."""
    v, t = 2 * np.asarray(drifts) / sigma**2, np.asarray(durations_ms) * sigma**2 / 4
    if choice == 1:
        v, z = -v, 1 - z
    x, mass = np.array([z]), np.zeros(1)
    for i in range(len(t) - (choice is not None)):
        nodes, weights = roots_legendre(
            int(60 + 4 / np.sqrt(t[i : i + 2].min()) + 9 * np.sqrt(np.abs(v).max()))
        )
        y = (nodes + 1) / 2
        mass = logsumexp(mass + _log_transition(t[i], v[i], x, y[:, None]), axis=1) + np.log(weights / 2)
        x = y
    if choice is None:
        return logsumexp(mass)
    return logsumexp(mass + _log_exit(t[-1], v[-1], x)) + np.log(sigma**2 / 4)
