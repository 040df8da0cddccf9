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
    shortest_fixation_ms: float


FITTED = Constants(
    noise_memory_ms=121.361,
    find_window_ms=5.378,
    find_window_per_noise=27.095,
    find_sds=5.49,
    compare_ms=59.997,
    shift_sds=6.141,
    shift_jitters=2.269,
    edge_window_ms=4.661,
    edge_window_per_noise=15.962,
    onset_deg_s=16.554,
    onset_sds=1.507,
    offset_deg_s=14.366,
    offset_sds=1.689,
    settle_ms=6.368,
    onset_smear=0.324,
    offset_smear=0.239,
    onset_margin_ms=1.905,
    offset_margin_ms=4.02,
    lead_ms=5.205,
    tail_ms=12.356,
    longest_gap_ms=112.891,
    after_loss_ms=21.622,
    shortest_fixation_ms=27.82,
    hidden_window_ms=120.0,
    hidden_deg=0.7,
    hidden_sds=4.0,
)
