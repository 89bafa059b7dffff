"""How the numbers of several samples become one: p-values, means and effects."""
