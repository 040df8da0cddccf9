"""The joint likelihood on a fine grid, from the backward equation. It shares no numerical method with the engine."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats
from scipy.linalg.lapack import dgtsv

from maaddm_bridge.engines.joint.baseline import circumstances_of, kinds_of, leads
from maaddm_bridge.engines.joint.looks import Looks
from maaddm_bridge.engines.joint.pilot import change_hazard


@dataclass
class Stretch:
    """Some time on one cell, or on none."""

    ms: float
    drift: float
    option: int = 0  # 1 for the first and -1 for the second
    exposure: Callable = np.zeros_like  # the baseline hazard of changing option, summed from its start
    change_rate: float | None = None  # that hazard at its end, if gaze changes option there


def stretches(data, drift, blanks_count=False, appeal=None):
    """Each trial's, under the participant's fitted baseline. `drift` is by trial and cell."""
    looks = Looks.of(data)
    hazard = change_hazard(data, leans=appeal is not None)
    scales, trials = hazard.scale(circumstances_of(looks, data)), [[] for _ in data.trial]
    scales *= np.exp(-(appeal or 0) * (1 - 2 * looks.option) * leads(data, data)[looks.row])
    kinds, on_cells, spent = kinds_of(looks, data), iter(looks.of_dwell), np.zeros(len(looks.ms))
    for row, cell, ms in zip(data.dwell_row, data.dwell_cell, data.dwell_ms, strict=True):
        if cell < 0:
            trials[row] += [Stretch(ms, 0.0)] * blanks_count
            continue
        look = next(on_cells)
        kind, scale, before = kinds[look], scales[look], spent[look]
        spent[look] += ms
        changes = looks.changes[look] and np.isclose(spent[look], looks.ms[look])
        trials[row].append(
            Stretch(
                ms,
                drift[row, cell],
                1 - 2 * looks.option[look],
                lambda t, kind=kind, scale=scale, before=before: scale * hazard.exposure(kind, before + t),
                scale * hazard.rate(kind, looks.ms[look]) if changes else None,
            )
        )
    return trials


def log_likelihood(trial, choice, p, points=241, step_ms=1.0):
    """Of a trial's response and changes of option. `choice` is 0 (the bound at +1), 1, or -1 for none yet."""
    grid, end = np.linspace(-1, 1, points), sum(stretch.ms for stretch in trial)
    variance = np.log1p((p["st"] / p["t_er"]) ** 2)
    t_er = stats.lognorm(np.sqrt(variance), scale=p["t_er"] * np.exp(-variance / 2))
    sides, gap = np.array([-1, 1]), grid[1] - grid[0]
    pull, lean, leak, collapse = (p.get(name, 0.0) for name in ("pull", "lean", "leak", "collapse"))
    # The likelihood of all that is still to come: undecided at each point of the grid, or decided for each side.
    undecided, late, baseline, time = np.full(points, float(choice < 0)), np.ones(2), 0.0, end
    for stretch in reversed(trial):
        edges = np.linspace(stretch.ms, 0, max(int(stretch.ms / step_ms), 4) + 1)
        times, exposures = time - stretch.ms + edges, -np.diff(stretch.exposure(edges))
        timing = t_er.sf(end - times) if choice < 0 else t_er.pdf(end - times)
        strength = np.interp(end - times, np.array([0.5, 1.5]) * p["t_pull"], [1, 0])
        excess, leaning = np.expm1(-pull * stretch.option * sides), np.tanh(lean) * stretch.option
        if stretch.change_rate is not None:
            undecided = undecided * (1 - leaning * grid * (1 - collapse * time / 1000))
            late, baseline = late * (1 + strength[0] * excess), baseline + np.log(stretch.change_rate)
        undecided[[0, -1]] = late * timing[0] * (choice < 0 or sides == 1 - 2 * choice)
        for step, exposure in enumerate(exposures):
            dt, bound = edges[0] - edges[1], 1 - collapse * (times[step] + times[step + 1]) / 2000
            x = grid[1:-1] * bound
            velocity = (stretch.drift - leak * x / 1000 + collapse * grid[1:-1] / 1000) / bound
            spread, carry = dt * p["sigma"] ** 2 / (2 * (gap * bound) ** 2), dt * velocity / (2 * gap)
            below, middle, above = spread - carry, exposure * leaning * x - 2 * spread, spread + carry
            late = late * np.exp(-exposure * excess * strength[step : step + 2].mean())
            ends = late * timing[step + 1] * (choice < 0 or sides == 1 - 2 * choice)
            known = (
                undecided[1:-1]
                + (below * undecided[:-2] + middle * undecided[1:-1] + above * undecided[2:]) / 2
            )
            known[[0, -1]] += np.array([below[0], above[-1]]) * ends / 2
            undecided[1:-1] = dgtsv(-below[1:] / 2, 1 - middle / 2, -above[:-1] / 2, known)[3]
            undecided[[0, -1]] = ends
        time, baseline = time - stretch.ms, baseline - exposures.sum()
    guess = np.exp(-end / 2000) / (1 if choice < 0 else 4000)
    return baseline + np.log(
        (1 - p["lapse"]) * np.interp(2 * p["z"] - 1, grid, undecided) + p["lapse"] * guess
    )
