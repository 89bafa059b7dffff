from .federation import Federation as Federation
