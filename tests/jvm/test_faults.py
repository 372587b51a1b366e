"""The agent's own calls fail, and its walker gets garbage. See tests/faults."""

import pytest

from conditions import on_jdks
from harness import CHOSEN_VERSION, FAULTY, java, jplumb_json, printed_numbers, run
from soak.plans import Plan, Spell
from soak.trial import carry_out, check_ledger, judged

EVERY_KIND = ("interval=1ms", "wall=5ms", "alloc=64k", "live", "lock=0", "chunksize=64k")


def with_faults(folder, program, version, spell, seed=1, write=0, timer=0, garbage=0):
    """Each fault strikes once in so many times. Returns how often each did, and what the file holds."""
    folder.mkdir()
    plan = Plan(program, CHOSEN_VERSION or version, ("-Xmx256m",), (spell,), from_start=True, to_exit=True)
    carry_out(plan, folder, FAULTY, JPLUMB_FAULTS=f"{seed} 10 0 {write} {timer} {garbage}")
    return printed_numbers((folder / "output").read_text()), jplumb_json("info", folder / "spell-0")


@pytest.mark.long
def test_failed_timers_are_counted(tmp_path):
    spell = Spell(("interval=1ms",), 2)
    struck, info = with_faults(tmp_path / "a", "threads", 17, spell, timer=2)
    assert struck["timer"] > 100
    assert info["cpu"]["lost_ns_by_reason"]["no_timer"] > 0 and info["cpu"]["recorded_ns"] > 0


@pytest.mark.long
def test_failed_writes_leave_a_whole_file(tmp_path):
    """A flush takes over 20 writes, so with more faults none might get through."""
    struck, info = with_faults(tmp_path / "a", "h2", 17, Spell(EVERY_KIND, 3), write=24)
    assert struck["write"] > 2 and info["cpu"]["recorded_ns"] > 0


@pytest.mark.parametrize(
    "seeds",
    [pytest.param(range(8), marks=pytest.mark.long), pytest.param(range(8, 150), marks=pytest.mark.longest)],
)
def test_failed_allocations_never_harm_the_program(jdk, tmp_path, seeds):
    """Early ones refuse the recording, and later ones cost samples or names."""
    struck = 0
    for seed in seeds:
        path, spared, once_in = tmp_path / f"{seed}.jfr", seed * 37 % 300, [10, 30, 100][seed % 3]
        agent = f"-agentpath:{FAULTY}=start,{','.join(EVERY_KIND)},trace=Contention*.*,file={path}"
        faults = {"JPLUMB_FAULTS": f"{seed} {spared} {once_in} 0 0 0"}
        result = run(*java(jdk, agent, "Contention", "platform", 3), env=faults)
        struck += printed_numbers(result.stderr)["allocation"]
        assert path.exists() or "memory" in result.stderr, result.stderr
    written = [[path] for path in tmp_path.glob("*.jfr")]
    assert struck > len(seeds) and len(written) > len(seeds) / 4
    for group, found in zip(written, judged(written), strict=True):
        check_ledger(group, found)


@on_jdks(long=(8, 25), longest=(11, 17, 21))
@pytest.mark.parametrize("wanted", [50_000, pytest.param(1_000_000, marks=pytest.mark.longest)])
@pytest.mark.emulated
def test_the_walker_survives_garbage_contexts(jdk, tmp_path, request, wanted):
    version, contexts, runs = request.node.callspec.params["jdk"], 0, 0
    while contexts < wanted:
        runs += 1
        program = ["javac", "deoptimizing", "jni", "h2"][runs % 4]
        spell = Spell(("interval=100us", "jstackdepth=100"), 3)
        struck, _ = with_faults(tmp_path / str(runs), program, version, spell, seed=runs, garbage=1)
        assert struck["garbage"] > 1000
        contexts += struck["garbage"]
