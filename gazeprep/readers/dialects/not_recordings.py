"""The vendors' tables that lie beside recordings and hold no usable gaze, and what to export instead."""

from __future__ import annotations

from gazeprep.readers.dialects.dialect import fits, without

# By signature. Each follows the name of the file in a message.
_REASONS = {
    ("toi", "interval|participant|recording"): (
        "is a Tobii Pro Lab metrics export that holds only totals per area or interval. "
        "Use a Data Export (Analyze > Data Export) or the event-based metrics instead."
    ),
    ("ia(?:dwelltime|fixationcount|label|id)", "recordingsessionlabel|trialindex"): (
        "is a Data Viewer interest area report, which holds only totals per area. Export a fixation report instead."
    ),
    (
        "recordingsessionlabel",
        "averagefixationduration|fixationcount|current(?:sac|msg).*",
        without("timestamp"),
    ): ("is a Data Viewer report of trial totals, saccades or messages. Export a fixation report instead."),
    ("aoiname", "(?:net)?dwelltime(?:ms)?|entrytimems|glancescount"): (
        "is a BeGaze table that holds only totals per area. Export single events (Event Statistics) or raw "
        "data instead."
    ),
    ("aoiname", "timeviewed(?:sec)?|timeto1stviewsec"): (
        "is a Gazepoint summary, which holds only totals per area. Use each user's all_gaze.csv instead."
    ),
    ("fixationid", "onsu?rf|fixationdetectedonsurface"): (
        "is Pupil Labs' list of fixations on a surface. Use the gaze on that surface instead, which is exported "
        "with it."
    ),
    ("gazetimestamp|worldindex", "normposx"): (
        "is from Pupil Labs glasses, and its positions refer to a moving camera. Define the screen as a surface, "
        "and use surfaces/gaze_positions_on_surface_<name>.csv."
    ),
    ("timestampns", "gazexpx"): (
        "is from Pupil Labs glasses, and its positions refer to a moving camera. Map the gaze to the screen with "
        "the Marker Mapper, and use that export's gaze.csv."
    ),
    ("systemtimestamp", "msg", without(".*gazepoint.*")): (
        "is a Titta message table, with no samples. Name the gaze file that it belongs to (the same name "
        "without _msg); the messages are read along with it."
    ),
    ("gazepoint3dx(?:hucs)?(?:mm)?",): (
        "is from head-mounted Tobii glasses, whose gaze points refer to a moving camera and not to a screen. "
        "Export the fixations with their areas as a plain fixation table."
    ),
}


def why_no_recording(header: str) -> str | None:
    """For a header, as keys on separate lines, of such a table."""
    return next((reason for signature, reason in _REASONS.items() if fits(signature, header)), None)
