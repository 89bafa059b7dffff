"""Simulated sites that share a graph but not a distribution.

>>> dag = random_dag(5, degree=2, seed=1)
>>> sites = simulate_sites(dag, sites=2, rows=100, seed=1)
>>> {name: table.shape for name, table in sites.items()}
{'site1': (100, 5), 'site2': (100, 5)}
"""

from fedpc.simulate.bif import bif_text, read_bif
from fedpc.simulate.consortium import Consortium, simulate_consortium
from fedpc.simulate.dags import random_dag
from fedpc.simulate.models import DiscreteNetwork, LinearGaussian
from fedpc.simulate.sites import simulate_sites

__all__ = [
    "Consortium",
    "DiscreteNetwork",
    "LinearGaussian",
    "bif_text",
    "random_dag",
    "read_bif",
    "simulate_consortium",
    "simulate_sites",
]
