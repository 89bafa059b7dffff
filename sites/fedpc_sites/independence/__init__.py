"""Tests of conditional independence: each reads a model, and gives a p-value for each query."""
