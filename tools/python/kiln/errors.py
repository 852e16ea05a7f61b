"""Kiln's own exceptions. A bad call of a model raises Python's: TypeError, ValueError, IndexError or MemoryError."""


class KilnError(Exception):
    """The base of those below. Raised itself, it means that the compiler crashed."""


class CompileError(KilnError, ValueError):
    """A model, a script or an option is invalid."""


class UnsupportedError(KilnError, NotImplementedError):
    """A model or an artifact may well be valid, but Kiln or this machine lacks something that it needs."""


class ScheduleError(KilnError, ValueError):
    """A step was refused, and has changed nothing."""


class ArtifactError(KilnError, ValueError):
    """A file is no artifact, or is damaged."""
