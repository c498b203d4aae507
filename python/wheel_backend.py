"""Builds the package for pip, with the program and the library inside. It needs no index."""
from __future__ import annotations

import base64
import hashlib
import os
import re
import subprocess
import sysconfig
import tarfile
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VERSION = re.findall(r'RDMATOP_RELEASE "(.*)"', (ROOT / "src/util/base.h").read_text())[0]
NAME = f"rdmatop-{VERSION}"
LIBRARY = "librdmatop.so.0"
PROGRAM = "rdmatop"
METADATA = f"""Metadata-Version: 2.2
Name: rdmatop
Version: {VERSION}
Summary: Measure what the RDMA ports do while a program runs
License: MIT
Classifier: Private :: Do Not Upload
Requires-Python: >=3.8
"""
WHEEL = f"""Wheel-Version: 1.0
Generator: rdmatop wheel_backend ({VERSION})
Root-Is-Purelib: false
"""
SOURCES = ("LICENSE", "Makefile", "include", "pyproject.toml", "python", "src", "tests/tests.mk")


def build(folder: str, *settings: str) -> list[Path]:
    """Returns the paths of the library and of the program."""
    targets = [f"{folder}/{name}" for name in (LIBRARY, PROGRAM)]
    # A make that runs pip would pass on its own flavour of build.
    subprocess.run(["make", "-s", f"-j{min(len(os.sched_getaffinity(0)), 16)}", "STATIC=",
                    f"BUILD={folder}", *settings, *targets], cwd=ROOT,
                   env={**os.environ, "MAKEFLAGS": ""}, check=True)
    return [ROOT / target for target in targets]


def record_of(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def write_wheel(wheel_directory: str, contents: dict[str, bytes]) -> str:
    tag = "py3-none-" + re.sub(r"\W", "_", sysconfig.get_platform())
    info = f"{NAME}.dist-info"
    files = {**contents, f"{info}/METADATA": METADATA.encode(),
             f"{info}/LICENSE": (ROOT / "LICENSE").read_bytes(),
             f"{info}/entry_points.txt": b"[console_scripts]\nrdmatop = rdmatop.__main__:main\n",
             f"{info}/WHEEL": f"{WHEEL}Tag: {tag}\n".encode()}
    record = "".join(record_of(*file) for file in files.items()) + f"{info}/RECORD,,\n"
    with zipfile.ZipFile(Path(wheel_directory, f"{NAME}-{tag}.whl"), "w") as wheel:
        for name, content in {**files, f"{info}/RECORD": record.encode()}.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if name == f"rdmatop/{PROGRAM}" else 0o100644) << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return f"{NAME}-{tag}.whl"


def build_wheel(wheel_directory: str, config_settings: object = None,
                metadata_directory: object = None) -> str:
    package = ROOT / "python/rdmatop"
    with tempfile.TemporaryDirectory() as folder:
        paths = [*sorted(package.glob("*.py")), package / "py.typed",
                 *build(folder, "LDFLAGS+=-s")]
        return write_wheel(wheel_directory,
                           {f"rdmatop/{path.name}": path.read_bytes() for path in paths})


def build_editable(wheel_directory: str, config_settings: object = None,
                   metadata_directory: object = None) -> str:
    """In a checkout, the package finds the program and the library where make puts them."""
    build("build/release")
    return write_wheel(wheel_directory, {"rdmatop.pth": os.fsencode(ROOT / "python") + b"\n"})


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    with tarfile.open(Path(sdist_directory, f"{NAME}.tar.gz"), "w:gz") as archive, \
            tempfile.NamedTemporaryFile("w") as metadata:
        print(METADATA, end="", file=metadata, flush=True)
        archive.add(metadata.name, f"{NAME}/PKG-INFO")
        for path in SOURCES:
            archive.add(ROOT / path, f"{NAME}/{path}",
                        filter=lambda file: None if "__pycache__" in file.name else file)
    return f"{NAME}.tar.gz"
