"""P-values and q-values too small for a float, which are kept and shown as a bound."""

SMALLEST_P = 1e-300


def stated(p: float, sign: str = "= ") -> str:
    """Write what follows the letter p or q. A table's cell needs no `sign`.

    >>> stated(0.0312), stated(0.0312, sign=""), stated(0.0)
    ('= 0.031', '0.031', '< 1e-300')
    """
    return f"< {SMALLEST_P}" if p <= SMALLEST_P else f"{sign}{p:.2g}"
