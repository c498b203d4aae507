"""The keys of a replay. At N seconds, the story's port shows N % 100 Gb/s."""
import re
import subprocess

import pytest

from support import command, run, wait_until
from support.recording import START_S, story
from support.terminal import Terminal

UTC = {"TZ": "UTC"}


@pytest.fixture
def path(tmp_path):
    (tmp_path / "story").write_text(story(1500, down=range(750, 760)))
    return tmp_path / "story"


def expect_at(terminal, second, mode="PAUSED"):
    terminal.expect(rf"node17 +REPLAY +{mode} 08:{second // 60:02}:{second % 60:02}",
                    rf"mlx5_0/1 .* {second % 100 or 100}\.0+ " if second else "mlx5_0/1")


def go_to_last_finding(terminal):
    """N is refused until the timeline has been read as far as the place that is shown."""
    def is_taken():
        terminal.press("C-l")
        terminal.expect(without="has not come")
        terminal.press("N")
        return "has not come" not in terminal.expect("has not come|mlx5_0/1 +DOWN")

    wait_until(is_taken, "the timeline")


@pytest.fixture
def paused(path):
    with Terminal("--replay", path, env=UTC) as terminal:
        terminal.expect("REPLAY +x1 ")
        terminal.press("Space", "<")
        expect_at(terminal, 0)
        yield terminal


def test_steps_and_seeks(paused):
    for key, second in [(".", 1), (".", 2), (",", 1), ("Right", 11), (">", 611), ("Left", 601),
                        ("<", 1), ("Left", 0), (",", 0), (".", 1)]:
        paused.press(key)
        expect_at(paused, second)


def test_play_speed_and_the_end(paused):
    paused.press("-", "Space")
    paused.expect(r"REPLAY +x0\.5 ")
    paused.press("+", "=")
    paused.expect("REPLAY +x2 08:00:(?!00)")
    paused.press(*"+" * 20)
    expect_at(paused, 1500, "END")
    paused.press("p", "Left")
    expect_at(paused, 1490)


def test_the_next_finding(paused):
    paused.press("n")
    paused.expect("REPLAY +PAUSED 08:12:30", "mlx5_0/1 +DOWN")
    paused.press(">")
    expect_at(paused, 1350)
    paused.press("n")
    paused.expect("REPLAY +PAUSED 08:22:30", "no later warning or fault")


def test_a_pipe_plays_but_cannot_go_back(path):
    with Terminal("--replay", "-", env=UTC, prefix=["sh", "-c", f'cat {path} | "$@"', "sh"]) as tty:
        tty.expect("REPLAY +x1 ")
        tty.press("n")
        tty.expect("REPLAY +PAUSED 08:12:30")
        tty.press("Left")
        tty.expect("A pipe cannot be rewound", "08:12:30")


def test_damage_is_shown_and_sets_the_status(tmp_path):
    (tmp_path / "r").write_text(story(5).replace("93750000", "93750001"))
    with Terminal("--replay", tmp_path / "r") as terminal:
        terminal.expect("REPLAY")
        terminal.press(">")
        terminal.expect("REPLAY +END", "damaged")
        terminal.press("q")
        terminal.wait(1)
        assert "line 6 is damaged" in terminal.stderr


def test_the_timeline_and_its_keys(tmp_path):
    (tmp_path / "story").write_text(story(3000, down=[*range(750, 1200), *range(2400, 2410)]))
    run("--replay", tmp_path / "story", "--record", f"{tmp_path}/folder/")
    for name in "story", "folder":
        with Terminal("--replay", tmp_path / name, "--ascii", env=UTC) as terminal:
            terminal.expect("REPLAY +x1 ")
            terminal.press("]")
            expect_at(terminal, 3000, "END")
            terminal.expect(r"^08:00:00 -{15}X\S{23}-{9}X\S{11}\S 08:50:00", "2027-01-15 UTC")
            go_to_last_finding(terminal)
            terminal.expect("PAUSED 08:40:00", "mlx5_0/1 +DOWN")
            for key, time in ("N", "08:12:30"), ("n", "08:40:00"):
                terminal.press(key)
                terminal.expect(f"PAUSED {time}", "mlx5_0/1 +DOWN")
            terminal.type("t8:16\r")
            terminal.expect("PAUSED 08:16:00", "mlx5_0/1 +DOWN")
            terminal.type("t-20m\r")
            expect_at(terminal, 1800)
            terminal.expect(r"\|08:29:30 +\|08:29:45")
            terminal.type("t03:00\r")
            terminal.expect("runs from 2027-01-15 08:00:00 UTC", "PAUSED 08:30:00")
            terminal.press("[")
            expect_at(terminal, 0)


def test_a_time_in_a_gap_and_one_that_counts_from_here(tmp_path):
    (tmp_path / "r").write_text(story(600) + story(600, start_s=START_S + 1800))
    run("--replay", tmp_path / "r", "--record", f"{tmp_path}/folder/")
    for name in "r", "folder":
        with Terminal("--replay", tmp_path / name, env=UTC) as terminal:
            terminal.expect("^08:00:00 .* 08:40:00")
            terminal.type("t8:20\r")
            terminal.expect("PAUSED 08:10:00", r"Nothing is recorded from \S+ 08:10:00.* 08:30:00")
            terminal.type("t+21m30s\r")
            terminal.expect("PAUSED 08:31:30", without="Nothing is recorded")


def test_segments_that_are_removed_meanwhile(path, tmp_path):
    run("--replay", path, "--record", f"{tmp_path}/d/")
    with Terminal("--replay", tmp_path / "d", env=UTC) as terminal:
        terminal.expect("REPLAY +x1 ")
        terminal.press("]")
        expect_at(terminal, 1500, "END")
        for segment in sorted((tmp_path / "d").glob("*.gz"))[:3]:
            segment.unlink()
        terminal.press("[")
        terminal.expect("PAUSED 08:15:00", "mlx5_0/1", "has been removed")
        terminal.expect("^08:15:00 .* 08:25:00")


def test_a_folder_is_followed_as_it_grows(tmp_path):
    """From the middle of a line to the end of its segment, and on into new ones."""
    (tmp_path / "story").write_text(story(1500, down=range(750, 760)))
    run("--replay", tmp_path / "story", "--record", f"{tmp_path}/whole/")
    first, *later = sorted((tmp_path / "whole").glob("*.gz"))
    (tmp_path / "d").mkdir()
    growing, data = tmp_path / "d" / first.name, first.read_bytes()
    growing.write_bytes(data[:len(data) // 2])
    with Terminal("--replay", tmp_path / "d", "--ascii", env=UTC) as terminal:
        terminal.expect("REPLAY +x1 ")
        terminal.press("]")
        terminal.expect("REPLAY +END 08:0[1-3]")
        with growing.open("ab") as file:
            file.write(data[len(data) // 2:])
        expect_at(terminal, 299, r"\S+")
        for segment in later:
            segment.rename(tmp_path / "d" / segment.name)
        expect_at(terminal, 1500, r"\S+")
        terminal.expect(r"^08:00:00 -{29,31}X\S+ 08:25:00")
        go_to_last_finding(terminal)
        terminal.expect("PAUSED 08:12:30", "mlx5_0/1 +DOWN")


def test_a_recorder_is_followed(tmp_path):
    def shown(text):
        return re.findall(r"REPLAY +x1 (\S+)", text)

    words = command("--demo", "-i200ms", "--record", f"{tmp_path}/d/", "--keep=4s")
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as recorder:
        try:
            wait_until(lambda: len(list(tmp_path.glob("d/*.gz"))) > 1, lambda: "no segments")
            with Terminal("--replay", tmp_path / "d", env=UTC) as terminal:
                terminal.expect("REPLAY")
                terminal.press("]")
                seen = set()
                terminal.until(lambda text: seen.update(shown(text)) or len(seen) > 6)
                terminal.press("[")
                terminal.expect("PAUSED", "mlx5_0/1", "has been removed")
        finally:
            recorder.terminate()


def test_a_key_just_after_a_seek(tmp_path):
    (tmp_path / "r").write_text(story(200, down=range(150, 201)))
    with Terminal("--replay", tmp_path / "r", env={**UTC, "MALLOC_PERTURB_": "165"}) as terminal:
        terminal.expect("REPLAY")
        for key in [*"3]s[s]", "Enter", *"3[", "Enter"] * 5:
            terminal.press(key)
        terminal.press("1", "]")
        terminal.expect("END 08:03:20", "mlx5_0/1 +DOWN")


def test_minutes_before_the_end_after_the_clock_was_set_back(tmp_path):
    (tmp_path / "r").write_text(story(30, start_s=START_S + 8 * 3600) + story(900))
    run("--replay", tmp_path / "r", "--record", f"{tmp_path}/d/")
    with Terminal("--replay", tmp_path / "d", env=UTC) as terminal:
        terminal.expect("REPLAY")
        terminal.press("]")
        expect_at(terminal, 900, "END")

        def has_arrived():
            terminal.type("t-10m\r")
            return "PAUSED 08:05:00" in terminal.expect("REPLAY")

        wait_until(has_arrived, "ten minutes before the end")


def test_an_empty_event_log_speaks_only_of_what_was_played(path):
    with Terminal("--replay", path, "--from=+20m", env=UTC) as terminal:
        terminal.expect("REPLAY")
        terminal.press("e")
        terminal.expect("Nothing has happened in the part that has been played")
