"""What any diffusion has besides its drift: a non-decision time, noise, a start, lapses, and what `add` adds."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from maaddm_bridge.core.parameters import Floats, Parameter
from maaddm_bridge.core.spec import ModelSpec

EXACT_LAPSE = 0.01
POSITIVE = (0.0, math.inf)
# The priors where t_er varies. Under flat ones, much of a real posterior lies where the decision is made at once and
# t_er is the whole trial, and theta then rests on the first look alone.
_WITH_SPREAD = {
    "t_er": ("lognormal", (400.0, 0.6)),
    "st": ("normal", (100.0, 250.0)),
    "sigma": ("lognormal", (0.027, 0.4)),
}

MEANINGS = {
    "t_er": "non-decision time in ms; the exact method counts only the part of it spent looking at cells",
    "sigma": "noise per square-root ms",
    "z": "start point, from the second option's bound (0) to the first's (1)",
    "lapse": "share of trials that are guesses",
    "collapse": "share of the bound that is lost per second",
    "leak": "rate per second at which evidence decays; below 0 it feeds on itself",
    "sv": "SD of the drift from trial to trial, per second at unit noise",
    "st": "SD of t_er from trial to trial, in ms",
    "t_encode": "ms of gaze at the start before evidence accumulates",
    "pull": "how strongly gaze goes to the chosen option, and stays there, once the decision is made; 0 is not at all",
    "t_pull": "ms before the response at which the pull reaches half its strength",
    "lean": "how strongly gaze favours the option that the evidence favours, before the decision; 0 is not at all",
    "appeal": "how much longer gaze stays on the better option whatever the evidence, per SD of its lead in value",
}


def _quantile(ascending: Floats, share: float) -> float:
    """As NumPy's, which would take most of the time that declaring parameters does."""
    rank, part = divmod(share * (len(ascending) - 1), 1)
    below, above = ascending[int(rank)], ascending[min(int(rank) + 1, len(ascending) - 1)]
    return float(below + part * (above - below))


def basic_parameters(spec: ModelSpec, method: str, clock_ms: Floats, spread: bool) -> list[Parameter]:
    """`t_er`, `sigma`, `z` and `lapse`, from the answered trials' sorted times. With a `spread`, t_er is a mean."""
    lapse = spec.lapse if spec.lapse is not None else 0.0 if method == "static" else EXACT_LAPSE
    # Without lapses no response can precede a fixed t_er. With them, most responses are still decisions.
    capped = not (spread or "lapse" in spec.priors or spec.fixed.get("lapse", lapse) > 0)
    high = _quantile(clock_ms, 0.0 if capped else 0.5)
    start = (0.35 if "encoding" in spec.add else 0.7) * min(_quantile(clock_ms, 0.05), high)
    words = "the fastest trial's time" if capped else "the median trial's time"
    t_er = Parameter("t_er", 0.0, high, start, POSITIVE, capped=capped, high_in_words=words)
    # With no drift the mean decision time is 1 / sigma**2.
    sigma = min(max((float(clock_ms.mean()) - start) ** -0.5, 0.002), 0.15)
    centred = None if spec.bias or spec.cue else 0.5
    return [
        replace(t_er, multimodal=method != "static" and not spread),
        Parameter("sigma", 0.001, 0.2, sigma, limits=(1e-4, 1.0)),
        Parameter("z", 0.05, 0.95, 0.5, limits=(0.001, 0.999), fixed=centred, null=0.5),
        Parameter("lapse", 0.0, 0.5, 0.02, limits=(0.0, 0.999), fixed=lapse),
    ]


def added_parameters(
    spec: ModelSpec, added: Sequence[str], attributes: Sequence[str], clock_ms: Floats, t_er: Parameter
) -> list[Parameter]:
    """The parameters of these ingredients. Their ranges follow the pace of the trials."""
    if not added:
        return []
    median_ms, words = _quantile(clock_ms, 0.5), "the median trial's time"
    # Decisions can take far less time than responses.
    per_second = 1000 / (median_ms - t_er.start)
    by_ingredient = {
        "collapse": [Parameter("collapse", 0.0, per_second, 200 / clock_ms.max(), POSITIVE)],
        "leak": [Parameter("leak", -8 * per_second, 8 * per_second, 0.1 * per_second, null=0.0)],
        "sv": [Parameter("sv", 0.0, 5.0, 0.5, limits=(0.0, 50.0))],
        "st": [
            Parameter("st", 0.0, median_ms / 2, 0.3 * t_er.start, POSITIVE, high_in_words=f"half {words}")
        ],
        "encoding": [replace(t_er, name="t_encode", multimodal=False)],
        "pull": [
            Parameter("pull", -5.0, 5.0, 0.5, (-10.0, 10.0), "normal", (0.0, 2.0), null=0.0),
            Parameter(
                "t_pull",
                50.0,
                1500.0,
                400.0,
                (1.0, math.inf),
                "lognormal",
                (400.0, 0.6),
                fixed=400.0 if spec.fixed.get("pull") == 0 else None,
            ),
        ],
        "lean": [
            Parameter("lean", -3.0, 3.0, 0.1, family="normal", shape=(0.0, 1.0), null=0.0),
            Parameter("appeal", -2.0, 2.0, 0.1, family="normal", shape=(0.0, 0.5), null=0.0),
        ],
        "latency": [
            Parameter(
                f"latency_{name}",
                0.0,
                median_ms,
                (0.05 + 0.01 * i) * median_ms,
                POSITIVE,
                high_in_words=words,
            )
            for i, name in enumerate(attributes)
        ],
    }
    return [parameter for name, own in by_ingredient.items() if name in added for parameter in own]


def with_spread_prior(parameter: Parameter) -> Parameter:
    family, shape = _WITH_SPREAD.get(parameter.name, (parameter.family, parameter.shape))
    return replace(parameter, family=family, shape=shape)
