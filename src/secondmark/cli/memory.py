"""How a command's process gets its memory."""

import ctypes
import os
import sys

# glibc's variables, each with its number for mallopt and our value.
_MALLOC = {
    "MALLOC_ARENA_MAX": (-8, 1),
    "MALLOC_MMAP_THRESHOLD_": (-3, 2**25),
    "MALLOC_TRIM_THRESHOLD_": (-1, 2**27),
}


def share_one_heap() -> None:
    """What one thread or library frees, the next then uses, and a shard's arrays need no fresh pages from the system.

    It has to come before Arrow is loaded. The variables carry it to the processes of a service's runs.
    """
    if mallopt := sys.platform == "linux" and getattr(ctypes.CDLL(None), "mallopt", None):
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        for name, (number, value) in _MALLOC.items():
            if name not in os.environ:
                os.environ[name] = str(value)
                mallopt(number, value)
