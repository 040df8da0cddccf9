"""Running independent tasks on all cores or on a cluster, and remembering their results."""

from gazeprep.running.cache import Cache
from gazeprep.running.fingerprints import file_hash, fingerprint, library_versions
from gazeprep.running.runner import OnProgress, Runner

__all__ = ["Cache", "OnProgress", "Runner", "file_hash", "fingerprint", "library_versions"]
