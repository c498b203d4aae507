"""A running `rdmatop --json`, whose samples a test follows while it changes things."""
import json
import signal
import subprocess
import tempfile

from support import command, wait_until


class Watch:
    """A context manager. Output goes to a file, so a slow test never makes rdmatop lose samples."""

    def __init__(self, *args, prefix=(), **options):
        self.samples = []
        self._partial = b""
        self._output = tempfile.NamedTemporaryFile()
        self._reader = open(self._output.name, "rb")
        self.process = subprocess.Popen(
            command("--json", *args, prefix=prefix), stdin=subprocess.DEVNULL,
            stdout=self._output, stderr=subprocess.PIPE, text=True, **options)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        try:
            if not failure and self.process.returncode is None:
                self.stop()
        finally:
            self.process.kill()
            self._reader.close()
            self._output.close()

    def read(self):
        """Take in what has been written, and return every sample so far."""
        *lines, self._partial = (self._partial + self._reader.read()).split(b"\n")
        self.samples += map(json.loads, lines)
        return self.samples

    def until(self, condition, what="the condition", timeout=40):
        """The first sample from now on for which condition(sample) holds."""
        seen = len(self.read())

        def look():
            nonlocal seen
            ended = self.process.poll() is not None
            for sample in self.read()[seen:]:
                seen += 1
                if condition(sample):
                    return sample
            assert not ended, f"exit status {self.process.returncode}: {self.process.stderr.read()}"

        return wait_until(look, lambda: f"{what}; the last sample: {self.samples[-1:]}"[:6000],
                          timeout)

    def take(self, count):
        """The next count samples."""
        taken = []
        self.until(lambda sample: taken.append(sample) or len(taken) == count, f"{count} samples")
        return taken

    def wait(self, status=0):
        """Wait for the exit, check its status, and return what went to stderr."""
        errors = self.process.communicate(timeout=60)[1]
        assert self.process.returncode == status, errors
        self.read()
        assert not self._partial
        return errors

    def stop(self, number=signal.SIGTERM, status=0):
        self.process.send_signal(number)
        return self.wait(status)
