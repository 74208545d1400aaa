"""The functions of src/arrow/library.cpp."""
from __future__ import annotations

import ctypes
import functools
import itertools
import os
import weakref
from collections.abc import Iterable
from ctypes import POINTER, c_char_p, c_int64, c_size_t, c_void_p
from typing import Any

from ._command import TREE, Error

_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "error": (c_char_p,),
    "open": (c_void_p, POINTER(c_char_p), c_int64, c_char_p),
    "close": (None, c_void_p),
    "note": (c_char_p, c_void_p, c_size_t),
    "path": (c_char_p, c_void_p, c_size_t),
    "table_name": (c_char_p, c_void_p, c_size_t),
    "table": (c_void_p, c_void_p, c_char_p, POINTER(c_char_p)),
    "query": (c_void_p, c_void_p, c_char_p),
    "free_rows": (None, c_void_p),
    "stream": (c_void_p, c_void_p),
    "use_capsules": (c_void_p, c_void_p),
    "free_capsule": (None, c_void_p),
}


@functools.cache
def _functions() -> dict[str, Any]:
    library = ctypes.CDLL(str(TREE / "lib/libgputap-arrow.so"))
    return {name: ctypes.CFUNCTYPE(*types)((f"gputap_arrow_{name}", library)) for name, types in _SIGNATURES.items()}


def c_text(text: str) -> bytes:
    if "\0" in text:
        raise ValueError("embedded null character")
    return os.fsencode(text)


def c_list(texts: Iterable[str]) -> ctypes.Array[c_char_p]:
    items = [*map(c_text, texts), None]
    return (c_char_p * len(items))(*items)


def _make(function: str, *arguments: object) -> int:
    address: int | None = _functions()[function](*arguments)
    if address is None:
        raise Error(os.fsdecode(_functions()["error"]()))
    return address


class Handle:
    """An object of the library's. ctypes takes it for its address, and so keeps it alive during a call."""

    def __init__(self, make: str, free: str, *arguments: object) -> None:
        self._as_parameter_ = c_void_p(_make(make, *arguments))
        # Another thread may still use it as Python ends.
        weakref.finalize(self, _functions()[free], self._as_parameter_).atexit = False

    def texts(self, function: str) -> list[str]:
        items = (_functions()[function](self, index) for index in itertools.count())
        return [os.fsdecode(item) for item in itertools.takewhile(lambda item: item is not None, items)]

    def capsule(self) -> object:
        name = _functions()["use_capsules"](ctypes.cast(ctypes.pythonapi.PyCapsule_GetPointer, c_void_p))
        new = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_void_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))
        return new(_make("stream", self), name, ctypes.cast(_functions()["free_capsule"], c_void_p))
