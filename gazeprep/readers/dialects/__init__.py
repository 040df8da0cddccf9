"""Exports with a row for each sample. `catalogue` describes each kind; the other modules read them all."""
