"""Simulation-based calibration of the joint method (Talts et al. 2018)."""

import numpy as np
import pandas as pd

import maaddm_bridge
from maaddm_bridge.inference.mapper import serial
from tests.maaddm_bridge.studies import design

RANGES = {
    "d": (0.0001, 0.0006),
    "t_er": (200, 600),
    "st": (40, 250),
    "sigma": (0.018, 0.035),
    "theta": (0, 1.3),
    "pull": (-0.3, 1.8),
    "t_pull": (150, 800),
}


def ranks(n_participants, n_trials, mapper=serial):
    """Draw each participant from the prior, simulate, fit, and give the share of draws under the truth.

    The fit estimates each baseline hazard anew, so this also tests holding it fixed.
    """
    rng, trials = np.random.default_rng(1), design(n_trials, n_participants, attributes="a")
    names = trials["participant"].unique()
    truth = pd.DataFrame({name: rng.uniform(*ends, len(names)) for name, ends in RANGES.items()}, index=names)
    table = truth.rename_axis(index="participant", columns="parameter").stack().rename("mean").reset_index()
    model = {"method": "joint", "lapse": 0.01}
    priors = {name: f"uniform{ends}" for name, ends in RANGES.items()}
    fitted = maaddm_bridge.fit(
        *maaddm_bridge.simulate(trials, table, **model), priors=priors, mapper=mapper, **model
    )
    return pd.DataFrame(
        {
            name: [(draws[name] < truth.at[who, name]).mean() for (who, _), draws in fitted.draws.items()]
            for name in truth
        }
    )
