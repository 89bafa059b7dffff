"""Learn one causal graph from conditional independence tests that are answered elsewhere.

Names load on first use, so that the command line starts without numba. ``__init__.pyi`` says
where each one lives.
"""

import lazy_loader

__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)

__all__ = [
    "Comparison",
    "Dictionary",
    "Edge",
    "Effect",
    "Entry",
    "Fitted",
    "InputError",
    "Knowledge",
    "Oracle",
    "Result",
    "RunError",
    "bootstrap",
    "boss",
    "boss_fci",
    "combine",
    "compare",
    "contrast",
    "dci",
    "estimate",
    "fci",
    "fit",
    "ges",
    "orient_by_skew",
    "pc",
    "read_graph",
    "sensitivity",
    "undirected",
    "validate",
    "with_effects",
    "with_strengths",
]
