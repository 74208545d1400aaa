"""pip's build back end. As a program it makes the wheel from an installed tree: wheel_backend.py TREE OUT"""
from __future__ import annotations

import base64
import hashlib
import platform
import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# A wheel can hold no links, and these two are made of them.
LINKED_FOLDERS = ("lib/compat/bin/", "lib/compat/rocm/")


def version() -> str:
    return str(re.findall(r"project\(gputap VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0])


def metadata() -> str:
    return (f"Metadata-Version: 2.1\nName: gputap\nVersion: {version()}\n"
            "Summary: GPU profiler for CUDA, HIP, HSA and OpenCL\nLicense: MIT\nRequires-Python: >=3.9\n"
            "Provides-Extra: parquet\nRequires-Dist: pyarrow>=15; extra == 'parquet'\n"
            f"Description-Content-Type: text/markdown\n\n{(ROOT / 'README.md').read_text(encoding='utf-8')}")


def tag_of(programs: list[Path]) -> str:
    symbols = subprocess.check_output(["objdump", "-T", *programs], text=True)
    glibc = max(17, *map(int, re.findall(r"GLIBC_2\.(\d+)", symbols)))
    return f"py3-none-manylinux_2_{glibc}_{platform.machine()}"


def contents(tree: Path) -> Iterator[tuple[str, Path]]:
    for file in sorted((ROOT / "python/gputap").iterdir()):
        if file.is_file():
            yield f"gputap/{file.name}", file
    for file in sorted(tree.rglob("*")):
        if file.is_file() and not str(file.relative_to(tree)).startswith(LINKED_FOLDERS):
            yield f"gputap/_tree/{file.relative_to(tree)}", file


def write_wheel(tree: Path, out: Path) -> str:
    files = dict(contents(tree))
    programs = [file for file in files.values() if file.read_bytes().startswith(b"\x7fELF")]
    tag, info = tag_of(programs), f"gputap-{version()}.dist-info"
    name, record = f"gputap-{version()}-{tag}.whl", []
    with zipfile.ZipFile(out / name, "w") as wheel:
        def add(path: str, data: bytes, mode: int = 0o644) -> None:
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (0o100000 | mode) << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
            record.append(f"{path},sha256={digest},{len(data)}\n")

        for path, file in files.items():
            add(path, file.read_bytes(), 0o755 if file in programs else 0o644)
        add(f"{info}/METADATA", metadata().encode())
        add(f"{info}/LICENSE", (ROOT / "LICENSE").read_bytes())
        add(f"{info}/WHEEL", f"Wheel-Version: 1.0\nGenerator: gputap\nRoot-Is-Purelib: false\nTag: {tag}\n".encode())
        add(f"{info}/entry_points.txt", b"[console_scripts]\ngputap = gputap.__main__:main\n")
        add(f"{info}/RECORD", "".join([*record, f"{info}/RECORD,,\n"]).encode())
    return name


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    # pip hides its build's output, and with that sudo's question.
    subprocess.run([ROOT / "dev", "--no-install", "build"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([ROOT / "packaging/install-tree", ROOT / "build", folder], check=True)
        return write_wheel(Path(folder), Path(wheel_directory))


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    name = f"gputap-{version()}"
    subprocess.run(["git", "-C", ROOT, "archive", f"--prefix={name}/", f"--add-virtual-file={name}/PKG-INFO:{metadata()}",
                    "-o", Path(sdist_directory, f"{name}.tar.gz").absolute(), "HEAD"], check=True)
    return f"{name}.tar.gz"


if __name__ == "__main__":
    print(Path(sys.argv[2], write_wheel(Path(sys.argv[1]), Path(sys.argv[2]))))
