"""The sign and size of effects, and tests of a graph that the user brings."""
