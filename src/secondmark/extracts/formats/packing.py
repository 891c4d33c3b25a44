"""Compressed files, and how large they may become."""

import gzip
import zlib
from io import BytesIO

from secondmark.errors import InputError
from secondmark.schemas.limits import ANY_UNPACKED_BYTES, MOST_FILE_BYTES, MOST_UNPACKING_RATIO


def gunzip(name: str, content: bytes) -> bytes:
    try:
        with gzip.open(BytesIO(content)) as file:
            # Seeking measures the contents without keeping them.
            require_room(name, len(content), file.seek(_room(len(content)) + 1))
        return gzip.decompress(content)
    except (EOFError, OSError, zlib.error):
        raise InputError(f"{name}: the file is cut short, damaged or not gzip. Get it again.") from None


def require_room(name: str, packed: int, unpacked: int) -> None:
    if unpacked > _room(packed):
        raise InputError(
            f"{name}: the file unpacks to more than {_room(packed) // 2**20:,} MiB, the limit for its size. "
            "Split it, or save it as plain CSV."
        )


def _room(packed: int) -> int:
    return min(max(packed * MOST_UNPACKING_RATIO, ANY_UNPACKED_BYTES), MOST_FILE_BYTES)
