"""The manual's examples print what it shows, and its links lead somewhere."""
import os
import re
import subprocess
from pathlib import Path

import pytest

import support
from support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
EXAMPLES = [pytest.param(block, id=f"{page.stem}-{number}") for page in PAGES
            for number, block in enumerate(re.findall(r"^```console\n(.*?)^```", page.read_text(),
                                                      re.M | re.S))]


def shape(line):
    """Figures differ from run to run, and with them their prefixes and the columns' widths."""
    return " ".join(re.sub(r"\d[\d.]*( ?[kMGT](?=B|\b))?", "0", line).split())


@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_prints_what_is_shown(example, tmp_path):
    path = f"{Path(support.RDMATOP).parent}:{os.environ['PATH']}"
    env = {**os.environ, "TZ": "UTC", "PATH": path}
    for step in re.split(r"^\$ ", example, flags=re.M)[1:]:
        command, *shown = step.splitlines()
        printed = subprocess.run(command, shell=True, cwd=tmp_path, env=env, text=True, timeout=200,
                                 stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                 stderr=subprocess.STDOUT).stdout
        pattern = "".join(r"(.*\n)*" if line == "..." else re.escape(shape(line)) + "\n"
                          for line in shown)
        shapes = "".join(shape(line) + "\n" for line in printed.splitlines())
        assert re.fullmatch(pattern, shapes), printed


def anchors(page):
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)
