import os
import pty
import subprocess

import pytest

from harness import COMMAND, jplumb


@pytest.mark.parametrize(
    "words,message",
    [
        ("run --intervall 1ms java", "did you mean '--interval'"),
        ("run --begin malloc java", "'--begin' is not supported"),
        ("run --alloc 1ms java", "is not a size"),
        ("run --wall 50 java", "is the unit missing?"),
        ("run --filter 7 java", "turn those on with 'wall'"),
        ("run -e wall -i 5ms --wall 9ms java", "give one of them"),
        ("run -i", "needs a value"),
        ("run -f a.svg java", "picks no format"),
        ("run --loop 1s -f %n.html java", "'loop' writes plain JFR"),
        ("run", "usage: jplumb run"),
        ("stauts 1", "did you mean 'status'"),
        ("12345", "-d 30"),
        ("stop", "name a JVM"),
        ("top --interval 1ms a.jfr", "does not apply here"),
        ("top --cpu --alloc a.jfr", "contradicts"),
        ("top --from noon a.jfr", "is not a time"),
        ("convert a.jfr", "usage: jplumb convert"),
        ("convert a.jfr a.png", "picks no format"),
        ("diff a.jfr b.jfr c.jfr", "must end in .html"),
    ],
)
def test_misuse_names_its_cause(words, message):
    result = jplumb(*words.split(), status=2)
    assert message in result.stderr and not os.listdir()


def test_help_and_version():
    assert "jplumb convert" in jplumb("--help").stdout and "--fail-above" in jplumb("diff", "-h").stdout
    assert "--interval" not in jplumb("top", "--help").stdout
    assert jplumb("--version").stdout.startswith("jplumb ")


def test_options_in_any_order_and_form(recording):
    forms = [
        ["top", "-n", "3", recording],
        ["-n3", "top", recording],
        ["top", recording, "--rows=3"],
        ["top", "-n", "3", "--", recording],
    ]
    assert {len(jplumb(*words).stdout.splitlines()) for words in forms} == {6}


@pytest.mark.parametrize("refusal", ["", "1"])
def test_colour_is_for_terminals_that_want_it(recording, refusal):
    ours, theirs = pty.openpty()
    subprocess.run(
        [COMMAND, "top", "-n2", recording], stdout=theirs, env={**os.environ, "NO_COLOR": refusal}, check=True
    )
    assert (b"\x1b[" in os.read(ours, 4096)) == (not refusal)
    assert "\x1b" not in jplumb("top", recording).stdout
