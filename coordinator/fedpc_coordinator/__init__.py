"""The analyst side."""
