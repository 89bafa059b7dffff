"""Graphs as other tools write them, or as people type them."""
