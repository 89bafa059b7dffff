"""Tests of conditional independence on one sample. Each takes a batch and runs a kernel."""
