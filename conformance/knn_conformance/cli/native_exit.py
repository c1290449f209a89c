"""Keeps a compiled library from choosing our exit status.

Under a limit on memory, OpenBLAS answers a failed allocation with C's `exit(1)`, which reads as a verdict.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_native_exit(leave: Callable[[], object]) -> Iterator[None]:
    """Call `leave` if C's `exit` is called within the block, and memory is limited."""
    if not (_memory_is_limited() and _can_remove_a_handler()):
        yield
        return
    import ctypes

    armed = True
    libc, owner = ctypes.CDLL(None), ctypes.c_int()
    handler = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: armed and leave())
    libc["__cxa_atexit"](handler, None, ctypes.byref(owner))
    try:
        yield
    finally:
        armed = False
        libc["__cxa_finalize"](ctypes.byref(owner))  # Removes it, by calling it while Python still runs.


def _can_remove_a_handler() -> bool:
    import platform

    return platform.libc_ver()[0] == "glibc"


def _memory_is_limited() -> bool:
    if sys.platform != "linux":
        return False
    import resource

    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return any(limit != resource.RLIM_INFINITY for limit in limits)
