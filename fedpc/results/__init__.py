"""A result as users handle it: stored, read from any format, compared and added to."""
