"""Graphs and their orientation rules. Nodes are indices, and nothing here asks a test."""
