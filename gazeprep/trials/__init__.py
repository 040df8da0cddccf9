"""Cutting a recording into trials at the experiment's own messages."""

from gazeprep.trials.clipping import clip_to_windows
from gazeprep.trials.markers import Markers, choose_markers, message_pattern, message_patterns
from gazeprep.trials.segmenting import Segments, cut, segment

__all__ = [
    "Markers",
    "Segments",
    "choose_markers",
    "clip_to_windows",
    "cut",
    "message_pattern",
    "message_patterns",
    "segment",
]
