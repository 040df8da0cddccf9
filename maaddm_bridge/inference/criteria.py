"""WAIC, PSIS-LOO and DIC, trial by trial."""

from __future__ import annotations

import numpy as np

from maaddm_bridge.core.parameters import Floats


def pointwise_criteria(log_likelihood: Floats, at_mean: Floats) -> dict[str, Floats]:
    """Each trial's share of the criteria, as deviances: lower is better.

    `log_likelihood` has a row per draw, thinned until draws are about independent, and a column per trial.
    `at_mean` is each trial's log-likelihood at the posterior mean.
    """
    from arviz_stats.base import array_stats  # slow to import

    by_trial = np.ascontiguousarray(log_likelihood.T)
    log_weights, pareto_k = -by_trial, np.zeros(len(by_trial))
    # Where many draws leave a trial to the lapses, its weights have a ceiling and no tail to smooth.
    tailed = (by_trial == by_trial.min(axis=1, keepdims=True)).mean(axis=1) < 0.02
    if tailed.any():
        log_weights[tailed], pareto_k[tailed] = array_stats.psislw(by_trial[tailed], r_eff=1, axis=-1)
    fitted = log_mean_exp(by_trial)
    p_waic = by_trial.var(axis=1, ddof=1)
    return {
        "waic": -2 * (fitted - p_waic),
        "p_waic": p_waic,
        "loo": -2 * (log_mean_exp(by_trial + log_weights) - log_mean_exp(log_weights)),
        "pareto_k": pareto_k,
        "dic": 2 * at_mean - 4 * by_trial.mean(axis=1),
    }


def log_mean_exp(terms: Floats) -> Floats:
    """By row."""
    largest = np.maximum(terms.max(axis=1), -1e300)
    with np.errstate(divide="ignore"):
        return largest + np.log(np.exp(terms - largest[:, None]).mean(axis=1))
