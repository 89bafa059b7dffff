"""The two ways in which fedpc fails on purpose."""


class InputError(ValueError):
    """A file, option or argument is wrong. The message gives the place, cause and remedy."""


class RunError(RuntimeError):
    """The input was fine, but the run could not go on: a site or Ray failed."""
