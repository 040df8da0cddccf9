"""Every kind of sample table, as data.

The roles of columns:

time, device_time
    The clock that messages use, and a second one for when a script has rounded the first.
participant, recording, trial, stimulus
    Labels. The first two split a file into recordings.
sensor, sample_mark, mouse_mark
    What tells samples from other rows: the row's source, or a cell that only samples or mouse rows fill.
x, y, pupil, and with _left or _right also valid, pupil_valid
    Gaze on the screen. `pair`, `origin` and `point` hold several numbers in one cell.
eye_x, eye_y, eye_z, mm_x, mm_y
    Each eye's position, and its gaze point, in millimetres.
media, fixation_media, media_corner, media_size, each with _x or _y
    Positions within the stimulus, and where that lies on the screen.
movement, movement_index, fixation_index, saccade_index, duration, fixation_x, fixation_y, areas
    The vendor's classification.
resolution, resolution_x, resolution_y, fixation_filter, software, validation_error_deg
    Facts that repeat on every row.
"""

from __future__ import annotations

from dataclasses import replace

from gazeprep.readers.dialects.dialect import Dialect
from gazeprep.readers.units import TIME_UNITS, UNIT_SUFFIX

# Pro Lab has named the screen's coordinates RCS and DACS, and has left them unnamed.
_PX = "(?:dacs|rcs)?(?:px)?"
_MM = "(?:dacs|rcs)mm"


def _without(pattern: str) -> str:
    """A part of a signature that fits if no column matches."""
    return rf"\A(?![\s\S]*^(?:{pattern})$).*"


PRO_LAB = Dialect(
    name="Tobii Pro Lab",
    signature=(
        "(?:recording|computer)timestamp(?:ms|us)?|eyemovementtype(?:index)?|presented(?:stimulus|media)name"
        "|aoihit.+|gazepoint.*(?:dacs|rcs|mcsnorm).*|eyetrackertimestamp(?:us)?|eventvalue|sensor",
        "(?:recording|computer)timestamp(?:ms|us)?|eyemovementtype.*|gazepoint.*",
    ),
    columns={
        "time": "recordingtimestamp(?:ms|us)? computertimestamp(?:ms|us)?",
        "participant": "participantname",
        "recording": "recordingname",
        "stimulus": "presentedstimulusname presentedmedianame",
        "sensor": "sensor",
        "sample_mark": "eyetrackertimestamp(?:ms|us)?",
        "mouse_mark": "mousepositionx" + _PX,
        "{axis}": "gazepoint{axis}" + _PX,
        "{axis}_{eye}": "gazepoint{eye}{axis}" + _PX,
        "valid_{eye}": "validity{eye}",
        "pupil": "pupildiameterfiltered(?:mm)?",
        "pupil_{eye}": "pupildiameter{eye}(?:mm)?",
        "eye_{axis}_{eye}": "eyeposition{eye}{axis}" + _MM,
        "eye_z_{eye}": "eyeposition{eye}z" + _MM,
        "mm_{axis}_{eye}": "gazepoint{eye}{axis}" + _MM,
        "media_{axis}": "gazepoint{axis}mcsnorm",
        "media_corner_{axis}": "presentedmediaposition{axis}" + _PX,
        "media_size_x": "presentedmediawidth(?:px)?",
        "media_size_y": "presentedmediaheight(?:px)?",
        "movement": "eyemovementtype",
        "movement_index": "eyemovementtypeindex",
        "duration": "(?:gaze|eyemovement)eventduration(?:ms|us)?",
        "fixation_{axis}": "fixationpoint{axis}" + _PX,
        "fixation_media_{axis}": "fixationpoint{axis}mcsnorm",
        "resolution_x": "recordingresolutionwidth(?:px)?",
        "resolution_y": "recordingresolutionheight(?:px)?",
        "fixation_filter": "recordingfixationfiltername",
        "software": "recordingsoftwareversion",
        "validation_error_deg": "averagevalidationaccuracydegrees",
    },
    time_units=("ms", "us"),
    events=(("event", "eventvalue"),),
    hits=r"AOI[ _.]hit[ _.]*\[(?P<area>.*)\]",
    prefixed_hits=True,
    media_in_fractions=True,
    usual_names={"time": "Recording timestamp", "gaze": "Gaze point X and Gaze point Y"},
)

STUDIO_3 = Dialect(
    name="Tobii Studio 3",
    signature=(
        ".*adcs(?:px|mm)|.*pointxmcspx|gazepointindex|studioevent|aoi.*hit|gazeeventtype",
        _without("eyemovementtype.*|sensor|presentedmedianame|.*dacspx"),
        "recordingtimestamp|gazeeventduration|.*(?:adcs|mcs)px",
    ),
    columns={
        "time": "recordingtimestamp",
        "participant": "participantname",
        "recording": "recordingname",
        "stimulus": "medianame",
        "sample_mark": "gazepointindex eyetrackertimestamp",
        "{axis}": "gazepoint{axis}adcspx",
        "{axis}_{eye}": "gazepoint{eye}{axis}adcspx",
        "valid_{eye}": "validity{eye}",
        "pupil_{eye}": "pupil{eye}",
        "eye_{axis}_{eye}": "eyepos{eye}{axis}adcsmm",
        "eye_z_{eye}": "eyepos{eye}zadcsmm distance{eye}",
        "mm_{axis}_{eye}": "gazepoint{eye}{axis}adcsmm",
        "media_{axis}": "gazepoint{axis}mcspx",
        "media_corner_{axis}": "mediapos{axis}adcspx",
        "movement": "gazeeventtype",
        "fixation_index": "fixationindex",
        "saccade_index": "saccadeindex",
        "duration": "gazeeventduration",
        "fixation_media_{axis}": "fixationpoint{axis}mcspx",
        "resolution": "recordingresolution",
        "fixation_filter": "fixationfilter",
        "software": "studioversionrec",
    },
    events=(
        ("studioevent", "studioeventdata"),
        ("'MouseEvent'", "mouseevent"),
        ("'KeyPressEvent'", "keypressevent"),
        ("externalevent", "externaleventvalue"),
    ),
    hits=r"AOI\[(?P<area>.*)\]Hit(?:[_.]?\d+)?",
    usual_names={"time": "RecordingTimestamp", "gaze": "GazePointX (ADCSpx) and GazePointY (ADCSpx)"},
)

STUDIO_2 = Dialect(
    name="Tobii Studio 1/2 or ClearView",
    signature=(
        "timestamp",
        "gazepointx(?:left|right|l|r)?|mapped(?:fixationpoint|gazedatapoint)x",
        "dataproperties|datetimestamp|camx(?:left|l)|stimuliname|mapped.*x|microsecondtimestamp|number",
    ),
    columns={
        "time": "timestamp",
        "stimulus": "stimuliname",
        "sample_mark": "number",
        "{axis}": "gazepoint{axis}",
        "{axis}_{eye}": "gazepoint{axis}{eye}",
        "valid_{eye}": "validity{eye}",
        "pupil_{eye}": "pupil{eye}",
        "eye_z_{eye}": "distance{eye}",
        "media_{axis}": "mappedgazedatapoint{axis}",
        "media_corner_{axis}": "mediapos{axis}",
        "fixation_index": "fixationindex fixation",
        "duration": "fixationduration",
        "fixation_media_{axis}": "mappedfixationpoint{axis}",
        "areas": "aoinames",
    },
    eye_words=("l(?:eft)?", "r(?:ight)?"),
    lost=(0,),
    events=(("event", "descriptor description"),),
    usual_names={"time": "Timestamp", "gaze": "GazePointX and GazePointY"},
)

CLEARVIEW_FIXATIONS = Dialect(
    name="Tobii ClearView",
    signature=("fixnumber", "duration", "gazepointx"),
    columns={
        "time": "timestamp",
        "fixation_index": "fixnumber",
        "duration": "duration",
        "fixation_{axis}": "gazepoint{axis}",
    },
)

# ClearView can write its gaze data without a header.
CLEARVIEW_COLUMNS = [
    "Timestamp",
    "Number",
    *(
        measure + eye
        for eye in ("Left", "Right")
        for measure in ("GazePointX", "GazePointY", "CamX", "CamY", "Distance", "Pupil", "Validity")
    ),
]

TITTA = Dialect(
    name="Titta",
    signature=("(?:left|right)gazepointondisplayareax",),
    columns={
        "time": "systemtimestamp devicetimestamp time(?:stamp)?" + UNIT_SUFFIX,
        "device_time": "devicetimestamp",
        "trial": "trial(?:id|number|nr|index)?",
        "{axis}_{eye}": "{eye}gazepointondisplayarea{axis}",
        "pair_{eye}": "{eye}gazepointondisplayarea",
        "valid_{eye}": "{eye}gazepointvalid(?:ity)?",
        "pupil_{eye}": "{eye}pupildiameter",
        "pupil_valid_{eye}": "{eye}pupilvalid(?:ity)?",
        "eye_z_{eye}": "{eye}gazeorigininusercoordinate(?:system|s)z",
        "origin_{eye}": "{eye}gazeorigininusercoordinate(?:system|s)",
        "mm_x_{eye}": "{eye}gazepointinusercoordinate(?:system|s)x",
        "point_left": "leftgazepointinusercoordinate(?:system|s)",
    },
    time_units=TIME_UNITS,
    gaze_units=("fraction", "fraction"),
    validity="flags",
    events=(("msg message event events marker trigger",),),
    usual_names={"time": "system_time_stamp", "gaze": "left_gaze_point_on_display_area"},
)

PRO_SDK = replace(
    TITTA,
    name="Tobii Pro SDK",
    signature=("(?:left|right)gazepointondisplayarea",),
    columns={**TITTA.columns, "time": "devicetimestamp " + TITTA.columns["time"], "device_time": ""},
)

ANALYTICS_SDK = Dialect(
    name="Tobii Analytics SDK",
    signature=("[lr]gazepos2dx",),
    columns={
        "time": "time timestamp",
        "{axis}_{eye}": "{eye}gazepos2d{axis}",
        "valid_{eye}": "{eye}validity",
        "pupil_{eye}": "{eye}pupildm",
        "eye_z_{eye}": "{eye}eyepos3dz",
        "mm_x_{eye}": "{eye}gazepos3dx",
    },
    eye_words=("l", "r"),
    time_units=TIME_UNITS,
    gaze_units=("fraction", "fraction"),
    lost=(-1,),
    usual_names={"time": "Time", "gaze": "LGazePos2dx and LGazePos2dy"},
)

E_PRIME = Dialect(
    name="E-Prime gazedata",
    signature=("xgazepos(?:left|right)eye",),
    columns={
        "time": "tettime rttime",
        "device_time": "rttime",
        "participant": "subject",
        "recording": "session",
        "trial": "trialid trial trialnumber",
        "{axis}_{eye}": "{axis}gazepos{eye}eye",
        "valid_{eye}": "validity{eye}eye",
        "pupil_{eye}": "diameterpupil{eye}eye",
        "eye_z_{eye}": "distance{eye}eye",
    },
    time_units=("ms", "us"),
    gaze_units=("px", "fraction"),
    lost=(-1, 0),
    own_columns="id|cursor[xy]|timestamp.*|.*(?:left|right)eye",
    usual_names={"time": "TETTime", "gaze": "XGazePosLeftEye and YGazePosLeftEye"},
)

# E-Prime Extensions for Tobii Pro, which write the Pro SDK's fields.
E_PRIME_3 = replace(
    E_PRIME,
    signature=("gazepointpositiondisplayx(?:left|right)eye",),
    columns={
        **E_PRIME.columns,
        "time": "rttimemicro rttime",
        "device_time": "",
        "trial": "trialid runningsample trialnum trial",
        "{axis}_{eye}": "gazepointpositiondisplay{axis}{eye}eye",
        "valid_{eye}": "gazepointvalidity{eye}eye",
        "pupil_{eye}": "pupildiameter{eye}eye",
    },
    validity="flags",
    own_columns="id|cursor[xy]|.*time.*|.*(?:left|right)eye",
    usual_names={"time": "RTTime", "gaze": "GazePointPositionDisplayXLeftEye and its Y"},
)

PYGAZE = Dialect(
    name="PyGaze",
    signature=("gazepointxleft", "pygazeinitiationreportstart|pupilsizeleft"),
    columns={
        "time": "timestamp",
        "{axis}": "gazepoint{axis}",
        "{axis}_{eye}": "gazepoint{axis}{eye}",
        "valid_{eye}": "validity{eye}",
        "pupil_{eye}": "pupil(?:size)?{eye}",
        "pupil_valid_{eye}": "pupilvalidity{eye}",
    },
    gaze_units=("px", "fraction"),
    validity="flags",
    lost=(-1,),
    events=(("event",),),
    notes=True,
    usual_names={"time": "TimeStamp", "gaze": "GazePointX and GazePointY"},
)

PSYCHOPY_CONTROLLER = replace(
    PYGAZE,
    name="psychopy_tobii_controller",
    signature=("gazepointxleft", "sessionstart|eventrecordingmode.*"),
    gaze_units=("psychopy-pix", None),
    lost=(),
)

IMOTIONS = Dialect(
    name="iMotions",
    signature=(
        "(?:et)?gaze(?:left|right)x",
        "(?:et)?timesignal|studyname|(?:source)?stimul(?:us|i)name|etvalidityleft",
    ),
    columns={
        "time": "timesignal timestamp ettimesignal",
        "participant": "name",
        "stimulus": "stimulusname sourcestimuliname",
        "sensor": "eventsource",
        "{axis}_{eye}": "(?:et)?gaze{eye}{axis}",
        "valid_{eye}": "(?:et)?validity{eye}",
        "pupil_{eye}": "(?:et)?pupil{eye}",
        "eye_z_{eye}": "(?:et)?distance{eye}",
        "fixation_index": "fixationseq fixationindex",
        "saccade_index": "saccadeseq saccadeindex",
        "fixation_{axis}": "fixation{axis}",
    },
    lost=(-1,),
    events=(("'KeyStroke'", "keystroke"), ("livemarker",), ("markertext",)),
    usual_names={"time": "TimeSignal", "gaze": "GazeLeftx and GazeLefty"},
)

_X = "{axis} {axis}px (?:gaze|gazepoint|gazepos|pos|position|g){axis}(?:px)? {axis}(?:pos|gaze|coordinate)"

PLAIN_SAMPLES = Dialect(
    name="sample table",
    signature=(
        f"(?:time|timestamp|t){UNIT_SUFFIX}",
        "(?:left|right|l|r)?(?:gaze|gazepoint|gazepos|pos|position|g)?x(?:pos|gaze|coordinate|left|right)?(?:px)?",
    ),
    columns={
        "time": f"time (?:time|timestamp){UNIT_SUFFIX} t{UNIT_SUFFIX}",
        "participant": "participant participantid subject subjectid recordingsessionlabel",
        "recording": "recording session",
        "trial": "trial trialindex trial(?:id|number|nr)",
        "stimulus": "stimulus",
        "{axis}": _X,
        "{axis}_{eye}": "{eye}(?:gaze)?{axis}(?:px)? (?:gaze|gazepoint)?{axis}{eye}(?:px)?",
        "pupil": "pupil pupil(?:size|diameter)(?:mm)?",
        "pupil_{eye}": "pupil(?:size)?{eye} {eye}pupil(?:size)?",
        "valid": "valid",
        "eye_z": "distancemm",
    },
    eye_words=("l(?:eft)?", "r(?:ight)?"),
    time_units=TIME_UNITS,
    gaze_units=("px", None),
    validity="flags",
    lost=(0, -1),
    events=(("message samplemessage msg event marker",),),
    own_columns="|index|unnamed0|sampleindex|(?:left|right|average|eye).*",
)

# In the order in which they are tried: a later signature may also fit an earlier dialect's files.
VENDOR_DIALECTS = (
    IMOTIONS,
    STUDIO_3,
    PRO_LAB,
    PSYCHOPY_CONTROLLER,
    PYGAZE,
    CLEARVIEW_FIXATIONS,
    STUDIO_2,
    TITTA,
    PRO_SDK,
    ANALYTICS_SDK,
    E_PRIME,
    E_PRIME_3,
)

# Tables that lie beside recordings, by signature, and what to tell the user about them.
NOT_RECORDINGS = {
    ("toi", "interval|participant|recording"): (
        "is a Tobii Pro Lab metrics export: totals per area or interval, with no samples. "
        "Use a Data Export (Analyze > Data Export) instead."
    ),
    ("systemtimestamp", "msg", _without(".*gazepoint.*")): (
        "is a Titta message table, with no samples. Name the gaze file that it belongs to (the same name "
        "without _msg); the messages are read along with it."
    ),
    ("gazepoint3dx(?:hucs)?(?:mm)?",): (
        "is from head-mounted Tobii glasses, whose gaze points refer to a moving camera and not to a screen. "
        "Export the fixations with their areas as a plain fixation table."
    ),
}
