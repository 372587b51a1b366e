"""Libraries that take SIGSEGV, SIGBUS or our sampling signal live beside us, whenever they arrive."""

import shutil

import pytest

from harness import CHOSEN_VERSION, VERSIONS, jplumb_json
from soak.plans import Arrival, Plan, Spell
from soak.programs import NEIGHBOURS
from soak.trial import carry_out

MOMENTS = {"before": Arrival(0, False), "during": Arrival(0, True), "between": Arrival(1, False)}


def check_run(folder, program, moment, number):
    """The number chooses the JDK and the engine, and whether the agent is there from the start."""
    if program == "go" and not shutil.which("go"):
        pytest.skip("Go is missing")
    spell = Spell(("interval=1ms", f"event={['cpu', 'ctimer'][number % 2]}"), 2)
    from_start = moment != "before" and number // 2 % 2 == 0
    version = CHOSEN_VERSION or VERSIONS[number % len(VERSIONS)]
    plan = Plan(program, version, ("-Xmx256m",), (spell, spell), from_start, arrival=MOMENTS[moment])
    folder.mkdir(exist_ok=True)
    carry_out(plan, folder)
    assert "jplumb: warning" not in (folder / "output").read_text()
    cpu = jplumb_json("info", *folder.glob("spell-*"))["cpu"]
    assert cpu["recorded_ns"] > 0.97 * cpu["process_ns"], (plan, cpu)


CASES = [(program, moment) for program in NEIGHBOURS for moment in MOMENTS]


@pytest.mark.long
@pytest.mark.parametrize(
    "program, moment",  # CI has each program and each moment
    [
        pytest.param(*case, marks=() if at in (0, 4, 8, 10) else pytest.mark.longest)
        for at, case in enumerate(CASES)
    ],
)
def test_each_gets_its_own_faults_and_none_of_ours(tmp_path, program, moment):
    check_run(tmp_path, program, moment, CASES.index((program, moment)))


@pytest.mark.longest
@pytest.mark.parametrize("number", range(9))
@pytest.mark.parametrize("program, moment", CASES)
def test_over_a_hundred_runs(tmp_path, program, moment, number):
    check_run(tmp_path, program, moment, CASES.index((program, moment)) + 1 + number)
