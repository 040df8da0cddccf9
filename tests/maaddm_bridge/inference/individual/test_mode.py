import pandas as pd

from maaddm_bridge import fit


def test_a_better_mode_at_a_t_er_of_zero_is_found_beyond_a_deep_valley(shared):
    """This monkey's last look nearly always falls on its choice. The other mode is near 350 ms."""
    trials, dwells = (
        pd.read_csv(shared / "choice" / "lupkin_2023" / f"{name}.csv.gz") for name in ("trials", "fixations")
    )
    trials = trials[trials["participant"] == trials["participant"].min()].head(150)
    values = trials.columns.str.startswith("value_")
    trials.loc[:, values] = trials.loc[:, values] * 2
    best = fit(trials, dwells, method="exact", maximum_likelihood=True).parameters
    assert best.set_index("parameter").at["t_er", "mean"] < 5
