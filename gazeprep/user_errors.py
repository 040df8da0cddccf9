"""The errors of all three packages that a user can mend."""

from aoi_layouts.errors import LayoutError
from gazeprep.errors import InputError
from maaddm_bridge.errors import ModelError

USER_ERRORS = (InputError, LayoutError, ModelError)
