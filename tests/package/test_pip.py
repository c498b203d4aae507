"""Each way to install the Python package gives one that works."""
import email
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import zipfile

import pytest

from support import ROOT
from support.library import program

CLEAN = {name: value for name, value in os.environ.items()
         if name not in ("LD_LIBRARY_PATH", "PYTHONPATH")}


def sh(*words, **options):
    subprocess.run(words, check=True, env={**CLEAN, "PIP_NO_INDEX": "1", "CFLAGS": "-O0"},
                   **options)


@pytest.fixture
def source(tmp_path):
    return shutil.copytree(ROOT, tmp_path / "source", symlinks=True,
                           ignore=shutil.ignore_patterns("build", ".git"))


@pytest.fixture
def python(tmp_path):
    """Of a new environment. Borrowing the system's pip saves installing one."""
    sh(sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", tmp_path / "venv")
    return tmp_path / "venv/bin/python"


def pip(python, *args, **options):
    sh(python, "-m", "pip", "-q", *args, **options)


def files_in_use(python):
    """Measure a span, and return the paths of the package and of the library that did it."""
    said, _ = program("""
        import rdmatop.torch
        with rdmatop.Monitor(demo=True, required=True) as monitor, monitor.span("x") as span:
            time.sleep(0.01)
        say([span.tx_bytes > 0, os.path.exists(rdmatop.__path__[0] + "/py.typed")])
        say(rdmatop.__path__[0])
        say([line.split()[-1] for line in open("/proc/self/maps") if "librdmatop" in line][0])
        """, python=python, env=CLEAN, cwd="/")
    assert said[0] == [True, True]
    for start in [python, "-m", "rdmatop"], [python.with_name("rdmatop")]:
        done = subprocess.run([*start, "--demo", "--", "grep", "SigIgn", "/proc/self/status"],
                              env=CLEAN, cwd="/", capture_output=True, text=True, check=True)
        assert "mlx5_0/1" in done.stderr
        assert not int(done.stdout.split()[1], 16) >> signal.SIGPIPE - 1 & 1
        assert subprocess.run([*start, "--demo", "--", "/usr/bin/env"], env={"LANG": "C"}, cwd="/",
                              capture_output=True, text=True, check=True).stdout == "LANG=C\n"
    return said[1:]


def as_it_is(source, python):
    return source


def as_git_url(source, python):
    for words in "init", "add .", "-c user.name=a -c user.email=a commit -m.":
        sh("git", *words.split(), cwd=source, stdout=subprocess.DEVNULL)
    return f"git+file://{source}"


def as_wheel_of_the_sdist(source, python):
    sh(sys.executable, "-Bc", "import wheel_backend; wheel_backend.build_sdist('..')",
       cwd=source / "python")
    sdist, = source.glob("*.tar.gz")
    pip(python, "wheel", sdist, cwd=source)
    wheel, = source.glob("rdmatop-*-py3-none-linux_*.whl")
    name = sdist.name.removesuffix(".tar.gz")
    with tarfile.open(sdist) as sources, zipfile.ZipFile(wheel) as built:
        metadata = sources.extractfile(f"{name}/PKG-INFO").read()
        assert metadata == built.read(f"{name}.dist-info/METADATA")
        assert email.message_from_bytes(metadata)["Metadata-Version"] == "2.2"
        assert "rdmatop" in email.message_from_bytes(
            built.read(f"{name}.dist-info/WHEEL"))["Generator"]
    return wheel


@pytest.mark.parametrize("form", [as_it_is, as_git_url, as_wheel_of_the_sdist])
def test_pip_install_works_away_from_the_checkout(tmp_path, source, python, form):
    pip(python, "install", form(source, python))
    shutil.rmtree(source)
    assert all(path.startswith(f"{tmp_path}/venv/") for path in files_in_use(python))


def test_an_editable_install_uses_the_checkout(source, python):
    pip(python, "install", "-e", source)
    assert files_in_use(python) == [f"{source}/python/rdmatop",
                                    f"{source}/build/release/librdmatop.so.0"]
