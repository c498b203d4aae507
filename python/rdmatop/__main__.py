"""The rdmatop command, and python -m rdmatop: this process becomes the program."""
import os
import signal
import sys

from ._library import built_file


def main() -> None:
    program = built_file("rdmatop")
    if not program:
        sys.exit("rdmatop: this package has no program: install it with pip, or run make")
    # Python ignores these, and a COMMAND would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, ["rdmatop", *sys.argv[1:]])


if __name__ == "__main__":
    main()
