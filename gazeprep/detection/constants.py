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
    # A second look, with long windows, for saccades that noise hid from the first.
    hidden_window_ms: float
    hidden_deg: float
    hidden_sds: float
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
    # What is left between saccades is a fixation within these limits.
    shortest_fixation_ms: float
    fastest_glide_deg_s: float


FITTED = Constants(
    noise_memory_ms=141.0,
    find_window_ms=5.67,
    find_window_per_noise=23.6,
    find_sds=4.93,
    compare_ms=59.6,
    shift_sds=5.04,
    shift_jitters=2.69,
    hidden_window_ms=109.0,
    hidden_deg=1.42,
    hidden_sds=3.08,
    edge_window_ms=4.1,
    edge_window_per_noise=18.5,
    onset_deg_s=22.9,
    onset_sds=1.39,
    offset_deg_s=13.3,
    offset_sds=1.87,
    settle_ms=6.27,
    onset_smear=0.479,
    offset_smear=0.271,
    onset_margin_ms=3.42,
    offset_margin_ms=4.36,
    lead_ms=5.68,
    tail_ms=12.5,
    longest_gap_ms=110.0,
    after_loss_ms=18.7,
    shortest_fixation_ms=26.0,
    fastest_glide_deg_s=14.7,
)
