"""Whether two tensors over one storage have an entry in common."""

from typing import Any

from gradwidget.data.trace import Region


def overlap(first: Region | None, second: Region | None) -> bool:
    """True also where a region is not known."""
    import numpy as np
    from numpy.lib.stride_tricks import as_strided

    if first is None or second is None:
        return True
    start = np.empty(1, np.uint8)  # the views run past its end, but only their addresses are compared, never read

    def view(region: Region) -> Any:
        return as_strided(as_strided(start, (region.offset + 1,), (1,))[-1:], region.shape, region.strides)

    return bool(np.shares_memory(view(first), view(second)))
