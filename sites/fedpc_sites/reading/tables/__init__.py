"""Tables in the formats that cohorts export, from bytes to columns of numbers."""
