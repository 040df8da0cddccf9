"""How the readers' and detectors' loops are compiled. Whatever numba can leave out shortens the first run."""

from __future__ import annotations

from typing import Any

import numba

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
# Code that allocates nothing needs no reference counting, so that passing it an array is free.
_UNCOUNTED: dict[str, Any] = _OPTIONS | {"_nrt": False}
_ONLY_FOR_KERNELS: dict[str, Any] = _UNCOUNTED | {"no_cpython_wrapper": True}

kernel = numba.njit(cache=True, nogil=True, **_UNCOUNTED)
allocating_kernel = numba.njit(cache=True, nogil=True, **_OPTIONS)
helper = numba.njit(forceinline=True, **_ONLY_FOR_KERNELS)
