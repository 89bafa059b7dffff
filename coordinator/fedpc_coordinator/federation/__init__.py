"""Sites that answer as one: who holds what, where each query goes, and how replies are merged."""

from fedpc_coordinator.federation.federation import Federation

__all__ = ["Federation"]
