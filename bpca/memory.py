"""Let a long-running command reuse the memory that its tensors free."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def reuse_freed_memory(megabytes: int) -> None:
    """Keep up to `megabytes` of freed memory in this process.

    glibc gives large blocks back to the kernel at once, and the page faults of asking for them
    again slow every training step on the CPU. Commands call this; the library never does.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_TRIM_THRESHOLD, megabytes << 20)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
