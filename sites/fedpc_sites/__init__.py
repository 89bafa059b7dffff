"""Everything that touches rows. An institution that audits it starts with `boundary`."""

import lazy_loader

__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)

__all__ = [
    "CustomTest",
    "Policy",
    "SiteSettings",
    "draft_dictionary",
    "read_dictionary",
    "summarise",
]
