import json
import random
from collections import Counter
from pathlib import Path

import pytest

from conditions import go_first
from harness import java, jplumb, jplumb_json, usual_jdk


def record(name, seconds, percent):
    """A rate is CPU time for each second, so on a shared core it would follow the machine's load."""
    flags = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Mix::*"]
    mix = java(usual_jdk(), *flags, "Mix", seconds, percent)
    jplumb("run", "--quiet", "-i", "200us", "-f", name, *mix, preexec_fn=go_first)


def flagged(*words):
    result = jplumb_json("diff", "-n0", *words)
    return {
        method["name"]: method["self"]
        for method in result["methods"]
        if method["self"]["significant"] or method["total"]["significant"]
    }


def stars_in(result):
    return {
        (each["name"], part)
        for each in result["methods"]
        for part in ("self", "total")
        if each[part]["significant"]
    }


def stars(*words):
    return stars_in(jplumb_json("diff", "-n0", *words))


@pytest.mark.longest
def test_length_is_no_change_and_a_slower_method_is():
    record("short.jfr", 4, 100)
    record("long.jfr", 8, 100)
    record("slower.jfr", 8, 120)
    assert flagged("short.jfr", "long.jfr") == {}
    assert "No change" in jplumb("diff", "--fail-above", "0", "short.jfr", "long.jfr").stdout
    rises = {
        name
        for name, rates in flagged("long.jfr", "slower.jfr").items()
        if rates["after"] > rates["before"] > 1e7
    }
    assert rises == {"Mix.second"}
    assert (
        "Mix.second has risen" in jplumb("diff", "--fail-above", "5", "long.jfr", "slower.jfr", status=1).stderr
    )
    jplumb("diff", "--fail-above", "50%", "long.jfr", "slower.jfr")


def test_chance_alone_rarely_flags_anything():
    chance = random.Random(7)
    names, weights = [f"main;m{number}" for number in range(200)], [1 / (1 + number) for number in range(200)]
    alarms = 0
    for _ in range(100):
        size = chance.choice([100, 1000, 10000])
        for path, count in [("a", size), ("b", size * chance.choice([1, 2, 5]))]:
            Path(path).write_text(
                "".join(
                    f"{name} {times}\n"
                    for name, times in Counter(chance.choices(names, weights, k=count)).items()
                )
            )
        alarms += bool(flagged("a", "b"))
    assert alarms <= 3


def test_swapping_the_files_marks_the_same_methods():
    """The changes are of all sizes, and the counts large, so that many lie near the thresholds."""
    chance = random.Random(11)
    marked = 0
    for _ in range(40):
        counts = [round(10 ** chance.uniform(1, 6)) for _ in range(chance.choice([4, 10, 60]))]
        spread, scale = chance.choice([0.06, 0.2, 1]), chance.choice([0.3, 1, 4])
        Path("a").write_text("".join(f"main;p{i % 3};m{i} {count}\n" for i, count in enumerate(counts)))
        counts = [round(count * scale * 2 ** chance.uniform(-spread, spread)) for count in counts]
        Path("b").write_text("".join(f"main;p{i % 3};m{i} {count}\n" for i, count in enumerate(counts)))
        assert (marks := stars("a", "b")) == stars("b", "a")
        marked += len(marks)
    assert marked > 100
    Path("a").write_text("m 5000000\nrest 5000000\n")
    Path("b").write_text("m 5256000\nrest 4744000\n")
    assert (
        stars("a", "b")
        == stars("b", "a")
        == {("m", "self"), ("m", "total"), ("rest", "self"), ("rest", "total")}
    )


def test_swapping_recordings_marks_the_same_methods(recording, jdk_recording):
    assert stars(recording, jdk_recording) == stars(jdk_recording, recording)


def test_the_page_has_the_marks_of_the_table():
    Path("a").write_text("".join(f"main;m{i} {1000 + i}\n" for i in range(40)))
    Path("b").write_text("".join(f"main;m{i} {1000 + 1500 * (i % 2)}\n" for i in range(40)))
    jplumb("diff", "-n1", "a", "b", "a.html")
    page = Path("a.html").read_text()
    difference, _ = json.JSONDecoder().raw_decode(page.rpartition('"difference": ')[2])
    assert stars_in(difference) == stars("a", "b") and difference["significant"] > 20


def test_lambdas_match_across_runs():
    Path("a").write_text("A$$Lambda$1/0x01.run 5000\nA.rest 5000\n")
    Path("b").write_text("A$$Lambda$7/0x9f.run 5000\nA.rest 5000\n")
    assert flagged("a", "b") == {}
