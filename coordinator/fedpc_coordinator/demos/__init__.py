"""The stories that `fedpc demo` tells."""
