"""What becomes of a GPU's findings while the GPU is not read, on scripted frames."""
from support import findings, run, samples
from support.recording import FIRST_COUNTER, HEADER, HOST, frame, port, seal

UP, DOWN, TOO_HOT = 1, 0, 4
GPU = {"type": "gpu", "h": 0, "id": 2, "device_id": 2**31, "port": 0, "flags": 64, "device": "GPU0",
       "counters": [["gpu", name] for name in ("busy_percent", "slowdowns", "link0_state",
                                               "link1_state")]}
SOUND, FAULTY, UNREAD = [90, 0, UP, UP], [90, TOO_HOT, UP, DOWN], [None] * 4


def recording(*stretches):
    """Each stretch is a number of seconds and the GPU's readings, or None where none looks."""
    lines, second = [HEADER, HOST, port(), GPU], 0
    for seconds, values in stretches:
        if not values:
            lines.append({**GPU, "id": 3, "counters": []})
        part = [2, 0, [0, FIRST_COUNTER, *values]] if values else [3, 0]
        lines += [{**frame(at, [at] * 4), "gpus": [part]} for at in range(second, second + seconds)]
        second += seconds
    return seal(lines)


def test_a_link_is_down_until_it_is_seen_up():
    taken = samples("--replay", "-", "--gpus",
                    input=recording((5, SOUND), (10, FAULTY), (120, UNREAD), (30, SOUND)))
    down = ["gpu_link_down" in findings(sample["gpus"][0]) for sample in taken]
    assert all(down[14:134]) and not any(down[:4]) and not down[-1]


def test_leaving_the_view_clears_nothing():
    text = recording((5, SOUND), (20, FAULTY), (120, None))
    log = run("--replay", "-", "--events", input=text).stdout
    assert "gpu_link_down" in log and "Cleared" not in log
    assert "No longer known" in log.splitlines()[-1] and "gpu_throttled" in log.splitlines()[-1]
