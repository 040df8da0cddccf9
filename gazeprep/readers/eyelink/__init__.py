"""SR Research EyeLink files: EDF and ASC readers and writers, and the tracker's reports."""

from typing import TYPE_CHECKING

from gazeprep.lazy import lazy_exports
from gazeprep.readers.eyelink.signatures import is_asc, is_edf

if TYPE_CHECKING:
    from gazeprep.readers.eyelink.asc import read_asc
    from gazeprep.readers.eyelink.asc_writer import write_asc
    from gazeprep.readers.eyelink.edf import read_edf
    from gazeprep.readers.eyelink.edf_writer import write_edf
    from gazeprep.readers.eyelink.messages import calibrations, drift_checks, validations
    from gazeprep.readers.eyelink.vendor_library import read_edf_with_pyedfread

__all__ = [
    "calibrations",
    "drift_checks",
    "is_asc",
    "is_edf",
    "read_asc",
    "read_edf",
    "read_edf_with_pyedfread",
    "validations",
    "write_asc",
    "write_edf",
]
__getattr__ = lazy_exports(
    __name__,
    {
        "calibrations": "messages",
        "drift_checks": "messages",
        "read_asc": "asc",
        "read_edf": "edf",
        "read_edf_with_pyedfread": "vendor_library",
        "validations": "messages",
        "write_asc": "asc_writer",
        "write_edf": "edf_writer",
    },
)
