"""The analyst's side: routing queries to sites, the runtimes, the report and `fedpc`."""

import lazy_loader

__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)

__all__ = ["Federation"]
