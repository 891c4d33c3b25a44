"""How a run's process gets its memory and gives it back."""

import atexit
import ctypes
import gc
import os
import sys

_LIBC = ctypes.CDLL(None) if sys.platform == "linux" else None
# glibc's variables, each with its number for mallopt and our value. A shard's arrays are below the second.
_MALLOC = {
    "MALLOC_ARENA_MAX": (-8, 1),
    "MALLOC_MMAP_THRESHOLD_": (-3, 2**24),
    "MALLOC_TRIM_THRESHOLD_": (-1, 2**27),
}


def prepare_memory() -> None:
    """With one heap, what a thread or library frees the next one uses, and a shard's arrays need no fresh pages.

    It has to come before Arrow is loaded. The variables carry it to the processes of a service's runs.
    """
    # Loading a library makes many objects and frees few, so collecting often, or at the end, only costs time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if _LIBC and hasattr(_LIBC, "malloc_trim"):
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        for name, (number, value) in _MALLOC.items():
            if name not in os.environ:
                os.environ[name] = str(value)
                _LIBC.mallopt(number, value)


def release_memory() -> None:
    """So that a stage's peak does not stand on the one before."""
    gc.collect(1)
    if _LIBC and hasattr(_LIBC, "malloc_trim"):
        _LIBC.malloc_trim(0)
