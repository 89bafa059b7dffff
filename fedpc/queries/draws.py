"""How many runs of a bootstrap share rounds. A site keeps a subsample ready for each of them."""

MOST_DRAWS_AT_ONCE = 16
# Sharing rounds saves time only while rounds are quick, which they are on small tables.
CELLS_AT_ONCE = 4_000_000


def draws_at_once(rows: int, variables: int) -> int:
    """Return a number for which the subsamples of a site of this size take little memory."""
    return max(min(CELLS_AT_ONCE // max(rows * variables, 1), MOST_DRAWS_AT_ONCE), 1)
