"""What the commands make of a recording whose stacks need repair."""

import re
from pathlib import Path

import pytest

from attribution import WORKLOADS, main_samples, score, share
from harness import jplumb, jplumb_json, judge, judge_all

TWO_LOOPS = WORKLOADS["TwoLoops"]


def collapsed(*words):
    return jplumb("convert", "--lines", *words, "-").stdout


def test_raw_is_what_was_recorded(late_recording):
    recorded = share(main_samples(judge(late_recording)), *TWO_LOOPS.hot)
    assert score(late_recording, TWO_LOOPS, "--raw").hot == pytest.approx(recorded) and recorded < 20
    assert score(late_recording, TWO_LOOPS).hot > 88


def test_a_converted_file_has_the_repaired_stacks(late_recording):
    jplumb("convert", late_recording, "repaired.jfr")
    jplumb("convert", "--raw", late_recording, "raw.jfr")
    original, repaired, raw = judge_all([late_recording, Path("repaired.jfr"), Path("raw.jfr")])
    assert original.events == repaired.events and original.samples == raw.samples
    assert share(main_samples(repaired), *TWO_LOOPS.hot) == pytest.approx(score(late_recording, TWO_LOOPS).hot)
    loop_frames = {sample.frames[:2] for sample in repaired.samples if sample.frames[0].method == "hotMajor"}
    assert {(leaf.line, leaf.type, caller.name, caller.line) for leaf, caller in loop_frames} == {
        (21, "Inlined", "TwoLoops.step", 46)
    }
    assert collapsed(late_recording) == collapsed("repaired.jfr") == collapsed("--raw", "repaired.jfr")
    assert jplumb_json("info", "--raw", "repaired.jfr")["bases"] == jplumb_json("info", late_recording)["bases"]


def test_a_cut_keeps_the_code(late_recording):
    jplumb("convert", "--raw", "--from", "-300ms", late_recording, "cut.jfr")
    assert score("cut.jfr", TWO_LOOPS).hot > 80


def test_info_gives_the_marks(late_recording, jdk_recording):
    info = jplumb_json("info", late_recording)
    assert list(info["marks"]) == ["exact", "recorded", "inferred", "coarse", "suspect"]
    assert sum(info["marks"].values()) == pytest.approx(1, abs=1e-4) == sum(info["bases"].values())
    assert info["bases"]["loop"] > 0.7 and jplumb_json("info", "--raw", late_recording)["marks"]["coarse"] > 0.7
    assert re.search(
        r"%  inferred\n(.* stub.\n)? +[\d.]+% in code whose loop", jplumb("info", late_recording).stdout
    )
    assert "marks" not in jplumb_json("info", jdk_recording)


def test_annotate_adds_up_over_chunks(late_recording):
    (step,) = jplumb_json("annotate", "-n1", late_recording, "TwoLoops.step")["compilations"]
    lines = step["instructions"]
    assert sum(line["samples"] + line["samples_in_call"] for line in lines) == step["samples"]
    assert step["samples"] > 0.9 * len(main_samples(judge(late_recording)))
    major = [line for line in lines if line["frames"] == ["TwoLoops.hotMajor:21", "TwoLoops.step:46"]]
    assert sum(line["samples"] for line in major) == pytest.approx(0.74 * step["samples"], rel=0.12)
    assert all(line["loop_depth"] and line["mark"] == "inferred" for line in major if line["samples"] > 20)
    text = jplumb("annotate", late_recording, "hotMajor").stdout
    assert (
        re.search(r"0x\w+ +│ +imul \w+, \w+, 0x1000193 +TwoLoops.hotMajor:21 \(inferred\)", text)
        and "┌" in text
    )
    assert len(jplumb("annotate", "--cold", late_recording, "hotMajor").stdout) > 3 * len(text)


@pytest.mark.parametrize(
    "typed",
    ["TwoLoops.hotMinor", "TwoLoops::hotMinor", "TwoLoops#hotMinor", "*Minor", "TwoLoops.hotMinor:28",
     "TwoLoops.hotMinor(TwoLoops.java:28)", " hotMinor\r", "at TwoLoops.hotMinor(TwoLoops.java:28)"],
)  # fmt: skip
def test_a_method_as_people_paste_it(late_recording, typed):
    assert (
        jplumb("annotate", late_recording, typed).stdout
        == jplumb("annotate", late_recording, "hotMinor").stdout
    )


def test_annotate_says_what_it_lacks(late_recording, jdk_recording):
    assert "has samples in 'Minor'" in jplumb("annotate", late_recording, "Minor", status=1).stderr
    assert "keeps no machine code" in jplumb("annotate", jdk_recording, "Mix.main", status=1).stderr
    assert "usage: jplumb annotate" in jplumb("annotate", late_recording, status=2).stderr
