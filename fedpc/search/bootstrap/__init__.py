"""Model averaging: repeat a search on random halves of the data, and count what it finds.

Friedman, Goldszmidt and Wyner (1999) resample with replacement. Repeated rows make null p-values
too small and combining multiplies that, so the runs here are on halves, as in the stability
selection of Meinshausen and Buhlmann (2010). Each site draws its own.
"""

from fedpc.search.bootstrap.averaging import bootstrap

__all__ = ["bootstrap"]
