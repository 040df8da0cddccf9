"""Every kind of table of samples, as data.

The roles of columns:

time, device_time
    The clock that messages use, and a second one for when a script has rounded the first.
participant, recording, trial, stimulus
    Labels. The first two split a file into recordings.
set, period, period_start, trial_start
    A counter that numbers trials if it ever changes; Data Viewer's interest period, and when it began.
sensor, sample_mark, mouse_mark
    What tells samples from other rows: the row's source, or a cell that only samples or mouse rows fill.
x, y, pupil, and with _left or _right also valid, pupil_valid
    Gaze on the screen. `pair`, `origin` and `point` hold several numbers in one cell.
eye_x, eye_y, eye_z, mm_x, mm_y
    Each eye's position, and its gaze point, in millimetres.
media, fixation_media, media_corner, media_size, each with _x or _y
    Positions within the stimulus, and where that lies on the screen.
movement, movement_index, fixation_index, saccade_index, duration, fixation_x, fixation_y, areas,
in_saccade, in_blink
    The vendor's classification. With _left or _right, that of one eye is used.
resolution, resolution_x, resolution_y, fixation_filter, software, validation_error_deg
    Facts that repeat on every row.
"""

from __future__ import annotations

from dataclasses import replace

from gazeprep.readers.dialects.dialect import Dialect, without
from gazeprep.readers.units import TIME_UNITS, UNIT_SUFFIX

# Pro Lab has named the screen's coordinates RCS and DACS, and has left them unnamed.
_PX = "(?:dacs|rcs)?(?:px)?"
_MM = "(?:dacs|rcs)mm"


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
    hits=r"AOI[ _.]hit(?:[ _.]*\[(?P<area>.*)\]|[_.]+(?P<dotted>.+?)\.?)",
    prefixed_hits=True,
    media_in_fractions=True,
    usual_names={"time": "Recording timestamp", "gaze": "Gaze point X and Gaze point Y"},
)

STUDIO_3 = Dialect(
    name="Tobii Studio 3",
    signature=(
        ".*adcs(?:px|mm)|.*pointxmcspx|gazepointindex|studioevent|aoi.*hit|gazeeventtype",
        without("eyemovementtype.*|sensor|presentedmedianame|.*dacspx"),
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
    hits=r"AOI(?:\[(?P<area>.*)\]|[_.](?P<dotted>.+)[_.])Hit(?:[_.]?\d+)?",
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
    message_columns=("system_time_stamp", "msg"),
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
    notes=r"(?P<time>[^\t]*)\t(?P<text>.*)",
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

DATA_VIEWER_SAMPLES = Dialect(
    name="Data Viewer sample report",
    signature=(
        "recordingsessionlabel|sample(?:index|message)|(?:trial|ip)starttime|(?:left|right)in(?:blink|saccade)",
        "(?:left|right|average)(?:gazex|interestarea(?:label|id))",
    ),
    columns={
        "time": "timestamp",
        "participant": "recordingsessionlabel datafile participant participantid subject subjectid",
        "trial": "trialindex triallabel trial",
        "period": "iplabel ipindex",
        "period_start": "ipstarttime",
        "trial_start": "trialstarttime",
        "{axis}": "averagegaze{axis}",
        "{axis}_{eye}": "{eye}gaze{axis}",
        "pupil": "averagepupilsize",
        "pupil_{eye}": "{eye}pupilsize",
        "fixation_index_{eye}": "{eye}fixindex",
        "in_saccade_{eye}": "{eye}insaccade",
        "in_blink_{eye}": "{eye}inblink",
        "areas": "averageinterestarealabel averageinterestareaid",
        "areas_{eye}": "{eye}interestarealabel {eye}interestareaid",
    },
    events=(("samplemessage",),),
    own_columns="|(?:left|right|average|sample|htarget|resolution|video|target|ip|eye).*",
    has_capitals=True,
    usual_names={"time": "TIMESTAMP", "gaze": "RIGHT_GAZE_X and RIGHT_GAZE_Y, or the left eye's"},
)

SMI_SAMPLES = Dialect(
    name="SMI samples",
    signature=("time", "[lrb]porx(?:px)?"),
    columns={
        "time": "time",
        "set": "trial",
        "stimulus": "stimulus",
        "{axis}": "bpor{axis}(?:px)?",
        "{axis}_{eye}": "{eye}por{axis}(?:px)?",
        "pupil_{eye}": "{eye}(?:mapped|pupil)diameter(?:mm)? {eye}dia(?:x)?(?:px)?",
        "eye_z_{eye}": "{eye}eposz",
        "movement": "beventinfo",
        "movement_{eye}": "{eye}eventinfo",
    },
    eye_words=("l", "r"),
    time_units=("us",),
    lost=(0,),
    notes=r"(?P<time>[^\t]*)\tMSG\t\d*\t(?:# Message: *)?(?P<text>.*)",
    blanks=("-",),
    usual_names={"time": "Time", "gaze": "L POR X [px] and L POR Y [px]"},
)

BEGAZE_SAMPLES = Dialect(
    name="BeGaze raw",
    signature=("recordingtime(?:ms)?", "pointofregard.*|categorygroup"),
    columns={
        "time": "recordingtime(?:ms)?",
        "participant": "participant",
        "set": "trial",
        "stimulus": "stimulus",
        "sensor": "categorygroup",
        "{axis}": "pointofregardbinocular{axis}(?:px)?",
        "{axis}_{eye}": "pointofregard{eye}{axis}(?:px)?",
        "pupil_{eye}": "pupildiameter{eye}(?:mm)?",
        "eye_z_{eye}": "eyeposition{eye}z(?:mm)?",
        "movement": "categorybinocular",
        "movement_index": "indexbinocular",
        "areas": "aoinamebinocular",
        "movement_{eye}": "category{eye}",
        "movement_index_{eye}": "index{eye}",
        "areas_{eye}": "aoiname{eye}",
    },
    lost=(0,),
    events=(("annotationname",), ("content",)),
    blanks=("-", "White Space"),
    usual_names={"time": "RecordingTime [ms]", "gaze": "Point of Regard Right X [px] and its Y"},
)

GAZEPOINT = Dialect(
    name="Gazepoint",
    signature=("[blrf]pogx",),
    columns={
        "time": r"time time\d+ timeinsecs",
        "set": "mediaid",
        "stimulus": "medianame",
        "{axis}": "bpog{axis}",
        "valid": "bpogv",
        "{axis}_{eye}": "{eye}pog{axis}",
        "valid_{eye}": "{eye}pogv",
        "pupil_{eye}": "{eye}pmm {eye}pd",
        "pupil_valid_{eye}": "{eye}pmmv {eye}pv",
    },
    eye_words=("l", "r"),
    time_units=("s",),
    gaze_units=("fraction", "fraction"),
    validity="flags",
    events=(("user",),),
    usual_names={"time": "TIME", "gaze": "BPOGX and BPOGY"},
)

EYETRIBE = Dialect(
    name="PyGaze EyeTribe log",
    signature=("rawx", "avgx", "psize"),
    columns={
        "time": "time",
        "{axis}": "raw{axis}",
        "{axis}_{eye}": "{eye}raw{axis}",
        "pupil": "psize",
        "pupil_{eye}": "{eye}psize",
    },
    eye_words=("l", "r"),
    validity="flags",
    lost=(0,),
    notes=r"MSG\t[^\t]*\t(?P<time>[^\t]*)\t(?P<text>.*)",
    usual_names={"time": "time", "gaze": "rawx and rawy"},
)

PUPIL_CORE = Dialect(
    name="Pupil Core surface",
    signature=("gazetimestamp", "xnorm", "onsu?rf"),
    columns={"time": "gazetimestamp", "{axis}": "{axis}norm", "confidence": "confidence"},
    time_units=("s",),
    gaze_units=("fraction-up", "fraction-up"),
    min_confidence=0.6,
    message_columns=("timestamp", "label"),
    usual_names={"time": "gaze_timestamp", "gaze": "x_norm and y_norm"},
)

# Neon Player has counted y both ways under the same names, so the user says which.
NEON_PLAYER = Dialect(
    name="Pupil Labs Neon surface",
    signature=("gazepositiononsurfacexnormalized",),
    columns={
        "time": "timestampns",
        "recording": "recordingid",
        "{axis}": "gazepositiononsurface{axis}normalized",
    },
    time_units=("ns",),
    gaze_units=("px", None),
    message_columns=("timestamp [ns]", "name"),
    usual_names={"time": "timestamp [ns]", "gaze": "gaze position on surface x [normalized] and its y"},
)

PUPIL_CLOUD = replace(
    NEON_PLAYER,
    name="Pupil Cloud surface",
    signature=(*NEON_PLAYER.signature, "sectionid"),
    gaze_units=("fraction", "fraction"),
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
        "participant": "participant (?:participant|subject|subj)(?:id|nr?|no|num|number)? recordingsessionlabel",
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
    DATA_VIEWER_SAMPLES,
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
    SMI_SAMPLES,
    BEGAZE_SAMPLES,
    GAZEPOINT,
    EYETRIBE,
    PUPIL_CORE,
    PUPIL_CLOUD,
    NEON_PLAYER,
)
