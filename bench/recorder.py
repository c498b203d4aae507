"""recorder.py [PART...]: what a recorder that is left on costs, and how fast its folder answers."""
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from measure import (RDMATOP, TOOLS, cpu_s, cpu_share, is_wanted, memory_mb, on_screen, row,
                     running)

DAY_S = 86400


def took_s(*command: object, rounds: int = 1) -> float:
    times = []
    for _ in range(rounds):
        began = time.monotonic()
        subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
        times.append(time.monotonic() - began)
    return statistics.median(times)


def seek_row(what: str, path: str, day_s: float) -> None:
    slowest = float(subprocess.check_output([TOOLS / "folders", "seek", path]))
    row(f"the slowest of 200 seeks in {what}, over a day's read (under 2%)",
        f"{slowest / day_s:.2%}: {slowest * 1000:.0f} ms", slowest < 0.02 * day_s)


def screen_mb(folder: str, path: str) -> float:
    """Once the timeline is whole, and after a seek to the end and a step back."""
    with on_screen(folder, [RDMATOP, "--replay", path], 1) as pid:
        while cpu_share(pid, 1) > 0.3:
            pass
        subprocess.run(["tmux", "-S", f"{folder}/tmux", "send-keys", "]", ","], check=True)
        time.sleep(2)
        return memory_mb(pid)


def folders(folder: str) -> None:
    hour, day, week, day_file, short = (f"{folder}/{name}" for name in (
        "hour/", "day/", "week/", "day.rec", "short.rec"))
    for path, seconds in (hour, 3600), (day, DAY_S), (week, 7 * DAY_S):
        took_s(TOOLS / "folders", "write", path, seconds)
    size = sum(path.stat().st_blocks * 512 for path in Path(day).iterdir()) / 1e6
    row("a day's folder of 8 busy ports (at most a quarter of 139 MB)", f"{size:.1f} MB",
        size <= 139 / 4)
    took_s(RDMATOP, "--replay", day, "--record", day_file)
    day_s = took_s(RDMATOP, "--replay", day, "--events")
    seek_row("a week's folder", week, day_s)
    seek_row("a day's file", day_file, day_s)
    sizes = [screen_mb(folder, path) for path in (hour, week)]
    row("the screen's memory on an hour and on a week (no more)",
        f"{sizes[0]:.1f} and {sizes[1]:.1f} MB", sizes[1] <= 1.05 * sizes[0])
    took_s(RDMATOP, "--replay", day, "--duration=10m", "--record", short)
    ratios = []
    for hours in range(80, 85):
        part = ["--from", f"-{hours * 61}m", "--to", f"-{hours * 61 - 10}m"]
        ratios.append(took_s(RDMATOP, "--replay", week, *part, "-fcsv", rounds=9)
                      / took_s(RDMATOP, "--replay", short, "-fcsv", rounds=9))
    row("ten minutes of a week to CSV, over a file of ten minutes (at most 2)",
        f"{min(ratios):.2f} to {max(ratios):.2f}", max(ratios) <= 2)
    row("--diagnose of a day", f"{took_s(RDMATOP, '--replay', day, '--diagnose', rounds=3):.1f} s")


def recorder_cpu(folder: str) -> None:
    for interval in "1s", "10ms":
        rails = ["--demo", "-xmlx5_8", "-i", interval, "--record"]
        with running([RDMATOP, *rails, f"{folder}/{interval}.rec"], 0) as file, \
                running([RDMATOP, *rails, f"{folder}/{interval}/", "--keep=7d"], 5) as segments:
            before = cpu_s(segments), cpu_s(file)
            time.sleep(60)
            used = cpu_s(segments) - before[0], cpu_s(file) - before[1]
        row(f"CPU time into a folder at {interval}, over that into a plain file",
            f"{used[0] / used[1]:.2f}: {used[0] / 60:.3%} of a core")


def recorder_memory(folder: str) -> None:
    command = [RDMATOP, "--demo", "-xmlx5_8", "-i100us", "--record", f"{folder}/d/", "--keep=5MB"]
    with running(command, 10) as pid:
        early = memory_mb(pid, "VmRSS")
        time.sleep(60)
        late = memory_mb(pid, "VmRSS")
    segments = int(max(os.listdir(f"{folder}/d")).split("-")[1])
    row(f"the recorder's memory early and after {segments} segments (flat)",
        f"{early:.1f} and {late:.1f} MB", late <= 1.05 * early)


if __name__ == "__main__":
    for part in (folders, recorder_cpu, recorder_memory):
        if is_wanted(part.__name__):
            with tempfile.TemporaryDirectory() as scratch:
                part(scratch)
