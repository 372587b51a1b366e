"""Anyone's recordings, in any wrapping, whole or damaged."""

import csv
import gzip
import os
import random
import re
import resource
import shutil
import struct
import time
import zipfile
from collections import Counter
from pathlib import Path

import pytest

from conditions import on_jdks
from harness import java, jplumb, jplumb_json, judge, run, running

CORPUS = Path(os.environ.get("JPLUMB_CORPUS", "/nonexistent")).resolve()
MANIFEST = (
    list(csv.DictReader((CORPUS / "MANIFEST.tsv").read_text().splitlines(), delimiter="\t"))
    if CORPUS.exists()
    else []
)


def collapsed(*words, **options):
    return jplumb("convert", *words, "-", **options).stdout


def samples_in(path):
    return jplumb_json("info", path)["events"]["jdk.ExecutionSample"]


@pytest.mark.parametrize("row", MANIFEST, ids=lambda row: row["file"])
def test_public_recordings(row):
    info = jplumb_json("info", CORPUS / row["file"])
    expected = {f"jdk.{name}": int(row[name]) for name in row if name[0].isupper()}
    expected |= {name: int(count) for name, count in re.findall(r"([\w.]+)=(\d+)", row["other_samples"])}
    assert {name: info["events"].get(name, 0) for name in expected} == expected
    assert (info["chunks"], "+".join(sorted(info["formats"])), info["warnings"]) == (
        int(row["chunks"]),
        row["format"],
        [],
    )
    if int(row["top_leaf_count"]):
        top = jplumb_json("top", CORPUS / row["file"])["methods"][0]
        assert top["self_samples"] == int(row["top_leaf_count"])
        assert row["top_leaf"] == "(tie)" or top["name"] in row["top_leaf"].split(" | ")


@pytest.mark.parametrize(
    "row", [row for row in MANIFEST if row["format"] != "0.9"], ids=lambda row: row["file"]
)
def test_public_recordings_are_repaired_for_the_newest_jdk(row):
    jplumb("convert", CORPUS / row["file"], "a.jfr")
    before, after = jplumb_json("info", CORPUS / row["file"]), jplumb_json("info", "a.jfr")
    assert after["events"] == before["events"]
    assert judge("a.jfr").events.total() == sum(before["events"].values())
    for old, new in zip(before["samples"], after["samples"], strict=True):
        assert new == {**old, "total": pytest.approx(old["total"], rel=1e-5)}


@on_jdks(long=(11, 17, 21))
def test_fresh_recordings_by_each_jdk(jdk):
    recorder = "-XX:StartFlightRecording=settings=profile,filename=a.jfr"
    # JDK 8's recorder gets next to no samples of this workload once it is compiled.
    run(*java(jdk, recorder, "-Xint", "-Devents=true", "Mix", 1))
    truth = judge("a.jfr", jdk)
    assert jplumb_json("info", "a.jfr")["events"] == truth.events
    leaves = Counter(
        f"{s.frames[0].owner}.{s.frames[0].method}:{s.frames[0].line}"
        for s in truth.samples
        if s.frames[0].line > 0
    )
    ours = {
        method["name"]: method["self_samples"]
        for method in jplumb_json("top", "--lines", "-n0", "a.jfr")["methods"]
    }
    assert leaves and {name: ours[name] for name in leaves} == leaves
    for kind in ["--alloc", "--lock"]:
        top = jplumb_json("top", kind, "a.jfr")
        assert top["total"] == pytest.approx(
            sum(truth.weights[name] for name in top["source"].split("+")), rel=1e-4
        )
    assert "byte[]" in [method["name"] for method in jplumb_json("top", "--alloc", "a.jfr")["methods"]]


def test_packed_files_and_standard_input(recording):
    shutil.copy(recording, "a")
    Path("gzip.jfr").write_bytes(gzip.compress(recording.read_bytes()))
    run("zstd", "a")
    run("lz4", "a", "a.lz4")
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("folder/", "")
        archive.writestr("__MACOSX/._a.jfr", "\0\5")
        archive.write("a", "folder/a.jfr")
    expected = collapsed(recording)
    for name in ["gzip.jfr", "a.zst", "a.lz4", "a.zip"]:
        assert collapsed(name) == expected
        with open(name, "rb") as file:
            assert collapsed("--from", "0", "-", stdin=file) == expected


def test_a_folder_is_read_past_a_bad_file(recording):
    os.mkdir("all")
    for name in ["1.jfr", "2.jfr", ".hidden.jfr", "notes.txt"]:
        shutil.copy(recording, f"all/{name}")
    Path("all/3.jfr").touch()
    assert samples_in("all") == 2 * samples_in(recording)
    assert "3.jfr is empty" in jplumb("top", "all").stderr


@pytest.mark.long
def test_the_repository_of_a_killed_jdk(jdk):
    flags = [
        "-Xlog:disable",
        "-XX:StartFlightRecording=settings=profile",
        "-XX:FlightRecorderOptions=repository=repo",
        "-Xlog:jfr+startup=off",
    ]
    with running(java(jdk, *flags, "Busy")):
        time.sleep(3)
    assert jplumb_json("top", "repo")["methods"][0]["name"].startswith("Busy.")


@pytest.mark.parametrize(
    "text",
    [
        "a;b c 2\nd 1\n",
        "\ufeffa;b c 2\r\nd 1\r\n",
        "a;b c 2\rd 1",
        "# note\n\n a;b c\t1 \nd 1.0\na;b c  1",
        "a_[j];b c_[k] 2\nd; 1\ne 0\n",
    ],
)
def test_collapsed_stacks_as_people_save_them(text):
    Path("in").write_bytes(text.encode())
    assert collapsed("in") == "a;b c 2\nd 1\n"


@pytest.mark.parametrize(
    "content,message",
    [
        (b"", "is empty"),
        ("a;b 1".encode("utf-16"), "UTF-16"),
        (b"<html>", "line 1"),
        (b"\x7fELF\0\0", "offset 0"),
        (b"FLR\0\0\2\0\0", "offset 0"),
        (b"FLR\0\0\7\0\0" + bytes(60), "format, 7.0"),
        (b"FLR\0\0\2\0\0" + struct.pack(">Q", 1 << 40) + bytes(52), "2 GB"),
        (b"a" * (17 << 20), "longer than 16 MB"),
    ],
    ids=range(8),
)
def test_what_is_no_recording(content, message):
    Path("in").write_bytes(content)
    Path("out.html").write_text("earlier")
    assert message in jplumb("convert", "in", "out.html", status=1).stderr
    assert Path("out.html").read_text() == "earlier" and len(os.listdir()) == 2


def with_little_memory():
    resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))


@pytest.mark.parametrize(
    "start,filling",
    [(b"FLR\0\0\2\0\0" + struct.pack(">Q", 1 << 31) + bytes(52), b"\0"), (b"a 1\n", b"\n")],
    ids=["jfr", "text"],
)
def test_a_decompression_bomb(start, filling):
    Path("bomb").write_bytes(gzip.compress(start) + gzip.compress(filling * (16 << 20)) * 500)
    assert "times its size" in jplumb("info", "bomb", status=1, preexec_fn=with_little_memory).stderr


def test_a_cut_file_gives_its_good_part(recording):
    data, whole = recording.read_bytes(), samples_in(recording)
    for name, cut in [("cut.jfr", data[: len(data) * 2 // 3 + 1]), ("cut.gz", gzip.compress(data * 8)[:-3000])]:
        Path(name).write_bytes(cut)
        assert "offset" in jplumb("top", name).stderr and samples_in(name) > whole / 10
    Path("tail.jfr").write_bytes(data + b"garbage" + data)
    assert (
        f"7 bytes at offset {len(data)}" in jplumb("top", "tail.jfr").stderr
        and samples_in("tail.jfr") == 2 * whole
    )
    jplumb("convert", "tail.jfr", "repaired.jfr")
    assert len(judge("repaired.jfr").samples) == 2 * whole


def test_a_record_of_size_zero(recording):
    data = bytearray(recording.read_bytes())
    data[68] = 0
    Path("a.jfr").write_bytes(data)
    assert "record at offset 68" in jplumb("info", "a.jfr").stderr


def test_a_cycle_in_the_chain_of_checkpoints(recording):
    data = bytearray(recording.read_bytes())

    def past_numbers(at, count):
        for _ in range(count):
            at = next(end for end in range(at, at + 9) if data[end] < 0x80 or end == at + 8) + 1
        return at

    def link_of(checkpoint):
        return past_numbers(checkpoint, 4)  # its size, type, time and duration

    last = int.from_bytes(data[16:24], "big")
    link = data[link_of(last) : link_of(last) + 9]
    step = 2**64 - sum((byte if i == 8 else byte & 0x7F) << 7 * i for i, byte in enumerate(link))
    forward = bytes(step >> 7 * i & 0x7F | (i < 8) << 7 for i in range(9))
    assert past_numbers(link_of(last - step), 1) == link_of(last - step) + 9
    data[link_of(last - step) : link_of(last - step) + 9] = forward
    Path("a.jfr").write_bytes(data)
    assert jplumb("convert", "a.jfr", "-").stdout == jplumb("convert", recording, "-").stdout


@pytest.mark.long
def test_random_damage_never_crashes(recording, jdk_recording):
    chance = random.Random(1)
    for number in range(150):
        data = bytearray([recording, jdk_recording][number % 2].read_bytes())
        for _ in range(chance.choice([1, 5, 100])):
            data[chance.randrange(chance.choice([68, len(data), len(data)]))] = chance.choice(
                [0, 0xFF, chance.randrange(256)]
            )
        Path("a.jfr").write_bytes(data)
        result = jplumb(
            "convert",
            "a.jfr",
            chance.choice(["b.html", "b.jfr", "b.otlp"]),
            status=None,
            preexec_fn=with_little_memory,
        )
        assert result.returncode == 0 or (result.returncode == 1 and result.stderr.startswith("jplumb: "))


@pytest.mark.longest
def test_a_gigabyte_in_little_memory(recording):
    data = recording.read_bytes()
    copies = (1 << 30) // len(data) + 1
    with open("large.jfr", "wb") as file:
        for _ in range(copies):
            file.write(data)
    jplumb("convert", "large.jfr", "a.html", preexec_fn=with_little_memory)
    assert samples_in("large.jfr") == copies * samples_in(recording)
    os.unlink("large.jfr")


@pytest.mark.parametrize(
    "row", [row for row in MANIFEST if row["format"] == "0.9"], ids=lambda row: row["file"]
)
def test_every_chunk_of_format_0_9_is_read(row):
    Path("two.jfr").write_bytes(2 * run("zcat", "-f", CORPUS / row["file"], errors=None).stdout)
    one, two = jplumb_json("info", CORPUS / row["file"]), jplumb_json("info", "two.jfr")
    assert two["events"] == {name: 2 * count for name, count in one["events"].items()} and not two["warnings"]


@pytest.mark.parametrize("size", [512, 4096])
def test_zeros_that_change_the_result_give_a_warning(recording, size):
    data, whole, changes = recording.read_bytes(), collapsed("--raw", "-t", recording), 0
    for start in random.Random(1).sample(range(size, len(data) - size, size), 12):
        Path("a.jfr").write_bytes(data[:start] + bytes(size) + data[start + size :])
        result = jplumb("convert", "--raw", "-t", "a.jfr", "-", status=None)
        changes += result.stdout != whole
        assert result.stderr or result.stdout == whole, start
    assert changes > 0


def test_collapsed_stacks_with_two_counts_or_with_fractions():
    Path("two").write_text("main;parse 10 200\nmain;write 30 5\n")
    assert "two numbers at the end of each line" in jplumb("top", "two", status=1).stderr
    Path("spaced").write_text("main;parse 1 200\nmain;write 5\n")
    assert "only the last number is taken" in jplumb("top", "spaced").stderr
    Path("named").write_text("worker 7 3\nmain 2\n")
    assert collapsed("named") == "main 2\nworker 7 3\n"
    Path("fractions").write_text("a 1.5\nb 2\nc 2.5e-1\n")
    result = jplumb("convert", "fractions", "-")
    assert result.stdout == "a 150\nb 200\nc 25\n" and "multiplied by 100" in result.stderr
    Path("large").write_text("a 15000.4\nb 0.5\nb 0.5\n")
    assert collapsed("large") == "a 15000\nb 1\n"
