"""Passes a recording through the command's outputs."""

import json
import random
from pathlib import Path

from harness import jplumb, jplumb_json


def check_events(paths: list[Path], counts: dict[str, int]) -> None:
    listed = [json.loads(line) for line in jplumb("events", "--json", *paths).stdout.splitlines()]
    assert {each["eventType"]: each["count"] for each in listed if each["count"]} == counts, paths
    for name in random.Random(sum(counts.values())).sample(sorted(counts), 3):
        rows = jplumb("events", "--json", "--depth", 2, *paths, name).stdout.rstrip("\n").split("\n")
        assert len([json.loads(row) for row in rows]) == counts[name], (paths, name)


def check_outputs(paths: list[Path], counts: dict[str, int], options: tuple[str, ...]) -> None:
    """`counts` are the numbers of events that the JDK's reader found."""
    check_events(paths, counts)
    info = jplumb_json("info", *paths)
    if "jdk.ExecutionSample" in counts or (
        "ttsp" not in options and any(each["samples"] for each in info["samples"])
    ):
        assert "findings" in jplumb_json("explain", *paths)
        kind = ["--cpu"] * ("ttsp" in options)  # none may have been late
        for output in (paths[0].with_suffix(".html"), paths[0].with_suffix(".pb.gz")):
            jplumb("convert", *kind, *paths, output)
            assert output.stat().st_size
    if "jplumb.Span" in counts or "jdk.MethodTrace" in counts:
        jplumb_json("slow", *paths)
