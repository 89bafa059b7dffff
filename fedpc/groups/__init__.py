"""Analyses in which the subject is the unit: an edge's strength, its arrow, and contrasts."""
