"""The rdmatop command, and python -m rdmatop: this process becomes the program."""
import os
import signal
import sys
from pathlib import Path

from ._library import built_file


def main() -> None:
    program = built_file("rdmatop")
    if not program:
        sys.exit("rdmatop: this package has no program: install it with pip, or run make")
    # Python ignores these, and a COMMAND would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    # Under the C locale Python sets LC_CTYPE to UTF-8, so the environment is taken as it came.
    entries = Path("/proc/self/environ").read_bytes().split(b"\0")
    os.execve(program, ["rdmatop", *sys.argv[1:]],
              {name: value for name, _, value in (entry.partition(b"=") for entry in entries)
               if name})


if __name__ == "__main__":
    main()
