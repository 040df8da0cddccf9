"""Every kind of table that has a row for each fixation and is already cut into trials, as data.

The roles of columns, besides those that the manual lists for a plain table:

kind
    Where saccades and blinks have rows too, what tells them apart.
recording, period
    Parts of a session that each count their trials from 1, or that hold the same trials again.
period_start, trial_start
    The stimulus onset, and the moment from which fixations are timed, on the tracker's clock.
"""

from __future__ import annotations

from gazeprep.readers.dialects.dialect import Dialect, without
from gazeprep.readers.units import TIME_UNITS, UNIT_SUFFIX

_FIX = "(?:fixation|fix|dwell)"

PLAIN_FIXATIONS = Dialect(
    name="fixation table",
    signature=(),
    # A name that says what it is about comes before a bare word, which may be a trial's variable.
    columns={
        "participant": "participant (?:participant|subject|subj)(?:id|nr?|no|num|number)? recordingsessionlabel",
        "block": "block",
        "trial": "trial trialindex trial(?:id|number|nr)",
        "order": "fix(?:ation)?(?:index|number|num|nr) order",
        "option": "option",
        "attribute": "attribute",
        "area": "area aoi roi",
        "start": f"{_FIX}(?:start|onset)(?:time)?{UNIT_SUFFIX} startms start (?:start|onset)(?:time)?{UNIT_SUFFIX}",
        "end": f"{_FIX}(?:end|offset)(?:time)?{UNIT_SUFFIX} endms end (?:end|offset)(?:time)?{UNIT_SUFFIX}",
        "duration": f"{_FIX}dur(?:ation)?{UNIT_SUFFIX} durationms duration dur(?:ation)?{UNIT_SUFFIX}",
        "{axis}": f"{_FIX}{{axis}}(?:px)? {{axis}} {{axis}}px",
        "eye": "eye eyeused",
        "kind": "event eventtype type category",
    },
    time_units=TIME_UNITS,
    gaze_units=("px", None),
    usual_names={"trial": "trial", "duration": "duration_ms", "place": "option or area, or x and y"},
)

DATA_VIEWER_FIXATIONS = Dialect(
    name="Data Viewer fixation report",
    signature=("currentfix(?:start|end|duration|index|x|interestarea.*)", without("samplemessage")),
    columns={
        "participant": "recordingsessionlabel datafile",
        "trial": "trialindex triallabel",
        "order": "currentfixindex",
        "area": "currentfixinterestarealabel currentfixinterestareaid currentfixinterestareaindex "
        "currentfixinterestareas",
        "start": "currentfixstart",
        "end": "currentfixend",
        "duration": "currentfixduration",
        "{axis}": "currentfix{axis}",
        "eye": "eyeused",
        "period": "iplabel ipindex",
        "period_start": "ipstarttime",
        "trial_start": "trialstarttime",
    },
    gaze_units=("px", None),
    own_columns="(?:currentfix|next(?:fix|sac)|previous(?:fix|sac)).*",
    has_capitals=True,
    usual_names={
        "trial": "TRIAL_INDEX",
        "duration": "CURRENT_FIX_DURATION",
        "place": "CURRENT_FIX_X and CURRENT_FIX_Y, or CURRENT_FIX_INTEREST_AREA_LABEL",
    },
)

PRO_LAB_EVENTS = Dialect(
    name="Tobii Pro Lab event metrics",
    signature=("toi", "eventtype|eventindex"),
    columns={
        "participant": "participant",
        "recording": "recording",
        "block": "toi",
        "period": "toi",
        "trial": "interval",
        "kind": "eventtype",
        "area": "aoi",
        "start": "start",
        "end": "stop",
        "duration": "duration",
    },
    time_units=("ms", "us"),
    own_columns="validity|eventindex|aoiproportion|fixationpoint.*|.*(?:saccade|velocity|pupil|position[xy]).*",
    usual_names={"trial": "Interval", "duration": "Duration", "place": "AOI"},
)

_SIDE = "(?:binocular|right|left)?"

BEGAZE_EVENTS = Dialect(
    name="BeGaze events",
    signature=("event(?:start|end)trialtime(?:ms)?",),
    columns={
        "participant": "participant",
        "trial": "trial stimulus",
        "kind": "category" + _SIDE,
        "area": "aoiname" + _SIDE,
        "start": "eventstarttrialtime(?:ms)?",
        "end": "eventendtrialtime(?:ms)?",
        "duration": "eventduration(?:ms)?",
        "{axis}": "(?:fixation|visualintake)position{axis}(?:px)?",
        "eye": "eyelr",
    },
    blanks=("-", "White Space"),
    own_columns="index|color|categorygroup|(?:fixation|visualintake|saccade|event|aoi|mouse|annotation).*",
    usual_names={
        "trial": "Trial",
        "duration": "Event Duration [ms]",
        "place": "AOI Name or Fixation Position",
    },
)

MOUSELAB = Dialect(
    name="MouselabWEB",
    signature=("boxname", "boxtime"),
    columns={
        "participant": "subject",
        "trial": "trial round expname id",
        "area": "boxname",
        "start": "boxin",
        "duration": "boxtime",
    },
    own_columns="event|evttype|delay|counter|maxcount|relcount|div|[ft]_.*",
    usual_names={"trial": "expname", "duration": "boxtime", "place": "boxname"},
)

ADDM_TOOLBOX = Dialect(
    name="aDDM Toolbox fixations",
    signature=("fixitem", "fixtime"),
    columns={"participant": "parcode", "area": "fixitem", "duration": "fixtime"},
    time_units=TIME_UNITS,
    blanks=("0",),
    own_columns="revfixnum",
    usual_names={"trial": "trial", "duration": "fix_time", "place": "fix_item"},
)

FIXATION_DIALECTS = (DATA_VIEWER_FIXATIONS, PRO_LAB_EVENTS, BEGAZE_EVENTS, MOUSELAB, ADDM_TOOLBOX)
# Their times count from the moment at which the stimulus or page appeared.
TIMED_FROM_ONSET = (PRO_LAB_EVENTS, BEGAZE_EVENTS, MOUSELAB)
