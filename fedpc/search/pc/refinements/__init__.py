"""Where PC departs from the textbook, one module each. None changes the graph of an oracle.

docs/searches.md has the reason for each. `adjacencies` says where in the search for adjacencies
they act, and `collider_votes` replaces the rule for colliders.
"""
