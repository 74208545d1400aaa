"""Reads traces."""
from __future__ import annotations

import html
import importlib
import json
import os
import stat
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Union

from ._command import TraceWarning, output_of
from ._library import Handle, c_list, c_text

AnyPath = Union[str, "os.PathLike[str]"]


class Rows:
    """A table or a query's answer, for whatever takes an Arrow stream. It can be read any number of times."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._handle.capsule()

    def __repr__(self) -> str:
        return "<gputap.Rows: give it to polars.DataFrame, pandas.DataFrame.from_arrow, pyarrow.table or DuckDB>"


class Trace:
    """One run, from `gputap.open`. A notebook shows it as the report's page."""

    def __init__(self, paths: Sequence[AnyPath], run: int | Literal["all"] | None, step: str | None) -> None:
        if run not in (None, "all") and (not isinstance(run, int) or run < 1):
            raise ValueError('run is "all", or counts from 1, which is the latest')
        operands = [os.path.abspath(path) for path in paths]
        choice = -1 if run is None else 0 if run == "all" else run
        self._handle = Handle("open", "close", c_list(operands), choice, c_text(step or ""))
        #: The files that were read.
        self.paths = [Path(path).absolute() for path in self._handle.texts("path")]
        #: The names that `table` takes.
        self.tables = self._handle.texts("table_name")
        # A folder may get a later run, so the command is given the files that it stood for. One file of
        # torch.profiler's can hold several runs, which only the same choice tells apart.
        is_native = all(path.suffix == ".gputap" for path in self.paths)
        self._operands = [str(path) for path in self.paths] if is_native or not operands else operands
        self._flags = [f"--step={step}"] if step else []
        self._run = [f"--run={run}"] if run and not is_native else []
        for note in self._handle.texts("note"):
            warnings.warn(note, TraceWarning, stacklevel=3)

    def _report(self, *flags: str) -> str:
        return output_of("report", *flags, *self._flags, *self._run, "--", *self._operands)

    def report(self, *, what_if: str | Sequence[str] = (), brief: bool = False) -> dict[str, Any]:
        """What `gputap report --json` gives. `what_if` holds changes such as "kernel:gemm=0.5"."""
        changes = [what_if] if isinstance(what_if, str) else what_if
        flags = [f"--what-if={change}" for change in changes] + ["--brief"] * brief
        return dict(json.loads(self._report("--json", *flags)))

    def table(self, name: str, columns: Sequence[str] = ()) -> Rows:
        """A table, which is read from the trace batch by batch.

        `columns` chooses some, or adds those that `select *` leaves out, as in ["*", "file", "line", "step"].
        """
        chosen = [columns] if isinstance(columns, str) else columns
        return Rows(Handle("table", "free_rows", self._handle, c_text(name), c_list(chosen)))

    def query(self, sql: str) -> Rows:
        """Runs the SQL of `gputap query`, and gives its last answer. What it creates lasts as long as this object."""
        return Rows(Handle("query", "free_rows", self._handle, c_text(sql)))

    def to_parquet(self, folder: AnyPath, *, force: bool = False) -> list[Path]:
        """Writes TABLE.parquet for each table, through pyarrow. Only with `force` does it replace a file."""
        pyarrow, parquet = importlib.import_module("pyarrow"), importlib.import_module("pyarrow.parquet")
        files = [Path(folder, f"{name}.parquet") for name in self.tables]
        if taken := [file for file in files if os.path.lexists(file) and not force]:
            raise FileExistsError(f"{taken[0]} exists; choose another folder, or give force=True")
        Path(folder).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".gputap-") as staging:
            for file in files:
                batches = pyarrow.RecordBatchReader.from_stream(self.table(file.stem))
                # Without Arrow's own schema in the file, every reader takes the names for plain text.
                with parquet.ParquetWriter(Path(staging, file.name), batches.schema, store_schema=False) as writer:
                    for batch in batches:
                        writer.write_batch(batch)
            for file in files:
                self._restrict(Path(staging, file.name)).replace(file)
        return files

    def _restrict(self, file: Path) -> Path:
        """Makes it no more readable than the traces."""
        own = file.stat()
        mode = stat.S_IMODE(own.st_mode)
        for trace in map(os.stat, self.paths):
            is_for_group = trace.st_gid == own.st_gid or trace.st_mode & stat.S_IROTH
            mode &= stat.S_IRWXU | trace.st_mode & (stat.S_IRWXO | (stat.S_IRWXG if is_for_group else 0))
        file.chmod(mode)
        return file

    def __str__(self) -> str:
        return self._report()

    def __repr__(self) -> str:
        more = f" and {len(self.paths) - 1} more" if len(self.paths) > 1 else ""
        return f"<gputap.Trace of {self.paths[0]}{more}>"

    def _repr_html_(self) -> str:
        # The sandbox keeps the page's scripts and styles apart from the notebook's.
        return (f'<iframe title="gputap report" sandbox="allow-scripts" style="width: 100%; height: 720px; border: 0" '
                f'srcdoc="{html.escape(self._report("--html", "-"))}"></iframe>')


def open(*paths: AnyPath, run: int | Literal["all"] | None = None, step: str | None = None) -> Trace:
    """Opens files of any format that gputap reads, or folders. With none, it is the newest trace here.

    `run` and `step` are the commands' --run and --step.
    """
    return Trace(paths, run, step)


def diff(before: Trace | AnyPath, after: Trace | AnyPath) -> dict[str, Any]:
    """What `gputap diff --json` gives."""
    sides = [side if isinstance(side, Trace) else open(side) for side in (before, after)]
    operands = [f"--{name}={path}" for name, side in zip(("before", "after"), sides) for path in side._operands]
    return dict(json.loads(output_of("diff", "--json", *(sides[0]._flags or sides[1]._flags), *operands)))
