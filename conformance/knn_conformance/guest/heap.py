"""Keeps a run from paying the system for the same memory again at every call."""


def keep_freed_memory() -> None:
    """glibc hands back whatever exceeds twice the largest block that was ever freed, up to 32 MB.

    This block is never touched, so it costs nothing anywhere.
    """
    bytes(31 << 20)
