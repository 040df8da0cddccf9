"""Small EDF and ASC files, spelled out byte by byte and line by line, independently of the writers."""

import io
import struct
import zlib

from gazeprep.readers.eyelink import read_asc, read_edf

PREAMBLE = (
    b"SR_RESEARCH_1000FILE\nTYPE: EDF_FILE BINARY EVENT SAMPLE TAGGED\nEYELINK II CL v5.15 Jan 24 2018\n"
    b"RECORDED BY A. Name\nENDP:\n"
)
LEFT, RIGHT, BOTH = 0x8000, 0x4000, 0xC000
USUAL_FIELDS = 0x0780
LOST = -32768


def edf(*records, compressed=False):
    body = b"".join(records) + b"\0\0"
    return (
        PREAMBLE.replace(b"FILE\n", b"FILE ZIP\n", 1) + zlib.compress(body) if compressed else PREAMBLE + body
    )


def event(first_byte, tags):
    """`tags` maps a tag to a number, or to a pair for a position."""
    record = bytes([first_byte, 0xC0])
    for tag, value in tags.items():
        code = ">hh" if isinstance(value, tuple) else ">I" if tag & 0x1F < 0x10 else ">H"
        record += bytes([tag]) + struct.pack(code, *(value if isinstance(value, tuple) else [value]))
    return record + b"\0"


def header_tags(time, rate=500, scale=10):
    return {0x21: time, 0x41: int(rate * 65536), 0x30: scale, 0x51: 10, 0x4B: 0x01210000, 0x56: 1, 0x93: 1}


def start(time, eyes=LEFT, rate=500, scale=10, samples=True, events=True):
    tags = header_tags(time, rate, scale)
    stored = 0x3600 | (0x4000 if eyes & LEFT else 0) | (0x8000 if eyes & RIGHT else 0)
    return (
        event(15, tags | {0x72: 1, 0xB4: eyes | 0x2000 | USUAL_FIELDS}) * samples
        + event(17, tags | {0x55: stored, 0xB4: 0xE6C0}) * events
    )


def end(time):
    return event(18, {0x41: time}) + b"\x10\x00\x41" + struct.pack(">I", time) + b"\0"


def sample(time=None, step=2, gaze=(1000, 2000), eyes=LEFT, flags=0, tail=b""):
    """`gaze` is x, y for each eye, in tenths of a pixel."""
    lead = eyes | USUAL_FIELDS | flags | 1
    when = struct.pack(">HB", lead, step) if time is None else struct.pack(">HI", lead | 0x2000, time)
    pupils = [0 if x == LOST else 900 for x in gaze[::2]]
    words = [*gaze, 400, 420, *pupils, 0]
    return when + struct.pack(f">{len(words)}h", *words) + tail


def samples(time, count, **options):
    return sample(time, **options) + sample(**options) * (count - 1)


def message(time, text):
    return struct.pack(">HBIBH", 0x1800, 0x21, time, 0x5E, len(text) + 1) + text + b"\0\0"


def opening(kind, time, eye=LEFT):
    return event({"blink": 3, "saccade": 5, "fixation": 7}[kind] | eye >> 8, {0x21: time})


def closing(kind, first, last, eye=LEFT):
    number, tags = {
        "blink": (4, {}),
        "saccade": (
            6,
            {0x2A: (1000, 1000), 0x4A: (2200, 2600), 0x2B: (400, 400), 0x4B: (400, 400), 0x93: 3000},
        ),
        "fixation": (8, {0x6A: (1000, 2000), 0x72: 900}),
    }[kind]
    return event(number | eye >> 8, {0x21: first, 0x41: last} | tags)


def from_edf(data, **options):
    return read_edf(io.BytesIO(data), "small.edf", max_bytes=2**20, **options)


def asc_block(start_ms, lines, eyes="LEFT", rate=500, columns="", end_ms=None, units=("GAZE", "GAZE")):
    """A block's text. `columns` are the words that announce further sample columns."""
    settings = f"RATE\t{rate:7.2f}\tTRACKING\tCR\tFILTER\t2"
    return (
        f"START\t{start_ms} \t{eyes}\tSAMPLES\tEVENTS\nPRESCALER\t1\nVPRESCALER\t1\nPUPIL\tAREA\n"
        f"EVENTS\t{units[1]}\t{eyes}\t{settings}\nSAMPLES\t{units[0]}\t{eyes}\t{settings}\t{columns}\n"
        + "".join(f"{line}\n" for line in lines)
        + (f"END\t{end_ms} \tSAMPLES\tEVENTS\tRES\t  40.00\t  42.00\n" if end_ms else "")
    )


def asc(*parts):
    header = "** CONVERTED FROM small.edf\n** DATE:\n** EYELINK II CL v4.56 Aug 18 2010\n**\n\n"
    return b"".join(part if isinstance(part, bytes) else part.encode() for part in (header, *parts))


def from_asc(*parts, **options):
    return read_asc(io.BytesIO(asc(*parts)), "small.asc", **options)


REMOTE_HEAD = b"\xb6" + struct.pack(">6h", 5000, 3600, 5775, 0, 0, 0)
VARIED_RECORDS = [
    message(900, b"DISPLAY_COORDS 0 0 1023 767"),
    message(950, b"!CAL VALIDATION HV9 LR LEFT  GOOD ERROR 0.30 avg. 0.60 max  OFFSET 0.1 deg. 1.0,2.0 pix."),
    start(1000),
    opening("fixation", 1000),
    sample(1000, flags=0x10, tail=REMOTE_HEAD),
    sample(flags=0x10, tail=REMOTE_HEAD),
    closing("fixation", 1000, 1002),
    message(1003, b"-4 TRIALID 1"),
    opening("saccade", 1004),
    opening("blink", 1004),
    sample(gaze=(LOST, LOST)),
    closing("blink", 1004, 1004),
    sample(),
    closing("saccade", 1004, 1006),
    end(1007),
    start(2000, BOTH, rate=2000),
    sample(2000, gaze=(10, 20, 30, 40), eyes=BOTH),
    sample(step=0, gaze=(10, 20, LOST, LOST), eyes=BOTH),
    sample(step=1, gaze=(10, 20, 30, 40), eyes=BOTH),
    closing("fixation", 2000, 2001, RIGHT),
    event(25, {0x21: 2001, 0x56: 0x1010}),
    end(2002),
]
VARIED_ASC = asc(
    "MSG\t900 DISPLAY_COORDS 0 0 1023 767\nMSG\t950 !CAL \n>>>>>>> CALIBRATION FOR LEFT: <<<<<<<<<\n\t -76 7\n",
    asc_block(
        1000,
        [
            "SFIX L   1000",
            "1000\t  100.0\t  200.0\t  900.0\t... \t 5069.0\t 3637.0\t  577.5 .............",
            "MSG\t1001 -4 TRIALID 1",
            "1002\t   .\t   .\t    0.0\t... \t 5069.0\t 3637.0\t  577.5 .............",
            "EFIX L   1000\t1000\t2\t  100.0\t  200.0\t    900",
            "EBLINK L 1002\t1002\t2",
            "ESACC L  4294967295\t1002\t1005\t  100.0\t  200.0\t   .\t   .\t2.3e+06\t    300",
        ],
        columns="HTARGET",
        end_ms=1003,
    ),
    asc_block(
        2000,
        [
            "2000\t 1.0\t 2.0\t 900.0\t 3.0\t 4.0\t 800.0\t.....",
            "2000\t 1.0\t 2.0\t 900.0\t .\t .\t 0.0\t...C.",
        ],
        eyes="LEFT\tRIGHT",
        rate=2000,
        end_ms=2001,
    ),
    "MSG\t2005 !V TRIAL_VAR rt_ms 1234\n",
)
