"""Tests that fit x and y to Z, each by itself, and ask whether the residuals go together."""
