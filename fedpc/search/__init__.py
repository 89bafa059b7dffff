"""Searches: each is a function of a tester, in a module or folder of its name.

What they share is here. `options` has their arguments, and `run` asks the tester within the limits.
`skeleton` records what the tests showed of each pair, `candidates` builds the sets to test it with,
and `skeleton_result` turns that record into a result.
"""
