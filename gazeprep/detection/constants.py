"""The default detector's constants, as printed by `python -m benchmarks.detection_fit`."""

from __future__ import annotations

from typing import NamedTuple


class Constants(NamedTuple):
    """`sds` are multiples of the local noise. A window grows `per_noise` ms per degree-root-ms of noise."""

    # How quickly the noise estimate follows a change.
    noise_memory_ms: float
    # Finding saccades.
    find_window_ms: float
    find_window_per_noise: float
    find_sds: float
    # Keeping those that move the gaze: by how much positions before and after must differ.
    compare_ms: float
    shift_sds: float
    shift_jitters: float
    # Following a saccade to its edges. It is over once gaze has been slow for `settle_ms`.
    edge_window_ms: float
    edge_window_per_noise: float
    onset_deg_s: float
    onset_sds: float
    offset_deg_s: float
    offset_sds: float
    settle_ms: float
    # The share of its own width by which a window smears an edge, and what lies beyond the edge.
    onset_smear: float
    offset_smear: float
    onset_margin_ms: float
    offset_margin_ms: float
    # The least time before and after a saccade's midpoint, per root degree of its amplitude.
    lead_ms: float
    tail_ms: float
    # Losses: the longest that a fixation bridges, and the eyelid's margin after a longer one.
    longest_gap_ms: float
    after_loss_ms: float
    shortest_fixation_ms: float


FITTED = Constants(
    noise_memory_ms=150.0,
    find_window_ms=5.65,
    find_window_per_noise=25.8,
    find_sds=5.22,
    compare_ms=56.4,
    shift_sds=5.87,
    shift_jitters=2.45,
    edge_window_ms=4.51,
    edge_window_per_noise=18.4,
    onset_deg_s=20.1,
    onset_sds=1.18,
    offset_deg_s=12.0,
    offset_sds=1.77,
    settle_ms=6.12,
    onset_smear=0.3,
    offset_smear=0.37,
    onset_margin_ms=1.85,
    offset_margin_ms=5.28,
    lead_ms=5.07,
    tail_ms=12.3,
    longest_gap_ms=114.0,
    after_loss_ms=18.3,
    shortest_fixation_ms=26.3,
)
