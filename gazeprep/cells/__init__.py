"""From where a fixation lies to the option and attribute that it was on."""

from gazeprep.cells.assignment import CellAssignment, assign_cells
from gazeprep.cells.geometry import chosen_layout
from gazeprep.cells.mismatch import GeometryMismatch

__all__ = ["CellAssignment", "GeometryMismatch", "assign_cells", "chosen_layout"]
