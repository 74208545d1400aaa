"""What a job tells its recorder. Outside `gputap record` all of it does nothing."""
from __future__ import annotations

import contextlib
import ctypes
import functools
from types import TracebackType

from ._command import TREE


def is_recorded() -> bool:
    """Whether this process runs under `gputap record`."""
    return _roctx() is not None


@functools.cache
def _roctx() -> ctypes.PyDLL | None:
    # The library has the name of one of AMD's, whose place it must not take in a job that is not recorded.
    if not hasattr(ctypes.CDLL(None), "gputap_roctx_hooks_v1"):
        return None
    # These calls are shorter than it takes to give up the interpreter's lock.
    return ctypes.PyDLL(str(TREE / "lib/compat/librocprofiler-sdk-roctx.so.1"))


def _c_name(name: str) -> bytes:
    return name.replace("\0", "\ufffd").encode(errors="backslashreplace")


class range(contextlib.ContextDecorator):
    """Names a stretch of this thread, in a `with` statement or as a function's decorator. "step" marks the steps."""

    def __init__(self, name: str) -> None:
        self._name = _c_name(name)

    def __enter__(self) -> None:
        if roctx := _roctx():
            roctx.roctxRangePushA(self._name)

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, place: TracebackType | None) -> None:
        if roctx := _roctx():
            roctx.roctxRangePop()


def mark(name: str) -> None:
    """Names an instant."""
    if roctx := _roctx():
        roctx.roctxMarkA(_c_name(name))


def pause() -> None:
    """Stops the recording of this process, until `resume`."""
    _ask("roctxProfilerPause")


def resume() -> None:
    """Records this process again, or for the first time under `gputap record --paused`."""
    _ask("roctxProfilerResume")


def _ask(function: str) -> None:
    if roctx := _roctx():
        # It can wait for other threads, so they may run meanwhile.
        ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_uint64)((function, roctx))(0)
