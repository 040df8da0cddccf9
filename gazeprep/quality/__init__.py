"""Data quality and drift, trial by trial."""

from gazeprep.quality.assessment import COLUMNS, Assessment, assess

__all__ = ["COLUMNS", "Assessment", "assess"]
