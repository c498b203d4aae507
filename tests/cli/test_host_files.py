"""Host files that hold more than names: titles, addresses, and a line for each core."""
import pytest

from support import run
from support.cluster import Cluster


@pytest.mark.parametrize("title", ["hostname", "NODELIST", "# a comment\nHost", "\ufeffNAME\r"])
def test_a_title_is_no_host(tmp_path, title):
    cluster = Cluster(tmp_path / "c")
    (tmp_path / "hosts").write_text(f"{title}\na1\na2\n")
    run(*cluster.options(f"@{tmp_path}/hosts"), "--demo", "--once", "-i10ms")
    assert cluster.called() == {"a1", "a2"}


@pytest.mark.parametrize("text, cause", [
    ("node\na1\n", "line 1: 'node' may be a host or the title of a column"),
    ("hostname,rack\na1,r1\n", "several columns"), ("NAME STATUS\na1 Ready\n", "several columns"),
    ("127.0.0.1\tlocalhost\n10.0.0.1 a1.example a1\n", "/etc/hosts"),
    ("a0\nfd00::1 a1\n", "line 2: 'a1' may be another host"),
    ("a[1-4096]\n" * 1025, "4194304 names, with their repeats")], ids=range(6))
def test_what_is_refused(text, cause, inject):
    """The fixture chooses the release build, since the sanitizer is slow to count the names."""
    assert cause in run("--hosts=@/dev/stdin", "--version", input=text, status=2).stderr


@pytest.mark.parametrize("text", [
    "node\n", "ssh://node\na1\n", "10.0.0.1 slots=8\n10.0.0.2 8\n10.0.0.3 10.0.0.4 # a1\n",
    "".join(f"nid{number:06}\n" for number in range(4096)) * 72], ids=range(4))
def test_what_only_looks_like_that(text):
    run("--hosts=@/dev/stdin", "--version", input=text)
