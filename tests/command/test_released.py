"""What the release wrote is still read, and what it accepted and printed still holds. See tests/released."""

import os
from pathlib import Path

import pytest

from back_end import push, serving
from harness import BUILD, jplumb, judge_all
from release import agent_accepts, command_accepts, json_fields, promised, totals_of, unpack

TOTALS, JOURNALS, OPTIONS = promised("totals"), promised("journals"), promised("options")
SHOWN = {"cpu": "process_cpu:cpu/nanoseconds", "wall": "wall:wall/nanoseconds"}


@pytest.mark.parametrize("name", TOTALS)
def test_a_recording_gives_the_same_totals(name):
    assert TOTALS[name]["kinds"]
    assert totals_of(BUILD, unpack(name)) == TOTALS[name] | {"warnings": []}


def test_the_jdk_counts_the_same_events():
    for name, recording in zip(TOTALS, judge_all([unpack(name) for name in TOTALS]), strict=True):
        assert +recording.events == {event: count for event, count in TOTALS[name]["events"].items() if count}


def push_after(journal, *words, status=0):
    """Returns what the back end then shows, and the messages."""
    file = unpack(journal["recording"])
    Path(journal["name"]).write_bytes(bytes.fromhex(journal["bytes"]))
    with serving() as server:
        said = push("--to", journal["url"], *words, file, status=status, http_proxy=server.url)
        return server.shown(), said


@pytest.mark.parametrize("case", [case for case in JOURNALS if "jfrsync" not in case])
def test_push_sends_exactly_what_the_journal_lacks(case):
    journal = JOURNALS[case]
    shown, _ = push_after(journal, "--delete")
    rest = {
        SHOWN[kind]: (whole["samples"] - journal["accepted"][kind]) * whole["total"] // whole["samples"]
        for kind, whole in TOTALS[journal["recording"]]["kinds"].items()
    }
    assert shown == {name: total for name, total in rest.items() if total}
    assert journal["accepted"]["cpu"] and bool(shown) == ("concluded" not in case)
    assert os.listdir() == []


@pytest.mark.parametrize("protocol", ["otlp", "pyroscope"])
def test_a_file_that_the_release_called_sent_is_kept_for_what_it_left_out(protocol):
    journal = JOURNALS[f"{protocol}-jfrsync"]
    shown, said = push_after(journal, "--delete", status=1)
    assert not shown and "jdk.GarbageCollection" in said and Path("jfrsync.jfr").exists()
    shown, _ = push_after(journal, "--delete", "--force")
    assert not shown and os.listdir() == []


@pytest.mark.parametrize(
    "command",
    [
        pytest.param(
            name, id=name or "timed", marks=pytest.mark.long if name in ("", "start", "resume") else ()
        )
        for name in OPTIONS["commands"]
    ],
)
def test_a_command_accepts_its_options(command):
    options = OPTIONS["commands"][command].split()
    assert [option for option in options if not command_accepts(BUILD, command, option)] == []
    assert not command_accepts(BUILD, command, "--not-an-option")
    assert f"jplumb {command} [options]".replace("  ", " ") in jplumb("help").stdout


def test_the_agent_accepts_its_options():
    assert [options for options in OPTIONS["agent"] if not agent_accepts(BUILD, options)] == []
    assert not agent_accepts(BUILD, "start,json")


def test_json_keeps_its_fields_and_their_types():
    now = json_fields(BUILD)
    changed = [
        (command, path, types, now[command].get(path))
        for command, fields in promised("fields").items()
        for path, types in fields.items()
        if path not in now[command] or (types and now[command][path] != types)
    ]
    assert changed == []
