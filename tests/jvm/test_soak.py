"""A slice of the soak, and the plans that stand for failures which other profilers have had."""

import re

import pytest

from conditions import balanced_ledger, in_ci
from harness import CHOSEN_VERSION, IS_EMULATED, ROOT, jdks, jplumb_json
from soak.plans import UNLOCK, Dice, Plan, Spell, choose_plan, choose_spell, collectors, name_of
from soak.programs import NEIGHBOURS, PROGRAMS
from soak.trial import carry_out

EVERY_KIND = ("interval=250us", "wall=5ms", "alloc=64k", "live", "lock=0")


def carry(folder, program, version, flags, *spells, **choices):
    version = CHOSEN_VERSION or version
    if version not in jdks():
        pytest.skip(f"JDK {version} is missing")
    folder.mkdir(exist_ok=True)
    return carry_out(Plan(program, version, (UNLOCK, "-Xmx128m", *flags), spells, **choices), folder)


def test_the_soak_draws_every_option_of_a_recording():
    table = (ROOT / "docs/options.md").read_text().split("## Recording")[1].split("##")[0]
    spells = [choose_spell(Dice(seed), "jetty", 25, 1) for seed in range(1000)]
    drawn = {name_of(option) for spell in spells for option in spell.options}
    left_out = {"duration", "attach", "log", "loglevel", "quiet", *["all-user"] * IS_EMULATED}
    assert set(re.findall(r"^\| `([\w-]+)", table, re.MULTILINE)) - drawn == left_out


@pytest.mark.long
@pytest.mark.parametrize(
    "seed, program",
    [
        pytest.param(seed, program, marks=pytest.mark.longest if seed % 4 else ())
        for seed, program in enumerate(sorted(set(PROGRAMS) - {"scalac", *NEIGHBOURS}) + list(NEIGHBOURS))
    ],
)
def test_a_seeded_slice(tmp_path, seed, program):
    assert carry_out(choose_plan(seed, 2, [program]), tmp_path) >= 0


@pytest.mark.long
def test_upcalls_with_every_kind_pass_the_jni_checks(tmp_path):
    spells = [Spell((*EVERY_KIND, "trace=Upcalls.up"), 1, dumps=1), Spell(("event=Upcalls.down",), 0.2)]
    assert carry(tmp_path, "jni", 25, ["-Xcheck:jni"], *spells, from_start=True, to_exit=True) > 1000


@pytest.mark.long
@pytest.mark.parametrize("version", in_ci([8, 25], 1))
def test_reclaimed_code_with_dumps(tmp_path, version):
    spell = Spell(("interval=100us",), 4, dumps=3)
    assert carry(tmp_path, "deoptimizing", version, ["-XX:ReservedCodeCacheSize=3m"], spell) > 5000


@pytest.mark.parametrize(
    "program",
    [
        pytest.param("threads", marks=pytest.mark.long),
        *(pytest.param(name, marks=pytest.mark.longest) for name in ("javac", "h2", "unloading")),
    ],
)
def test_the_least_memory_holds_every_kind_after_a_roomy_recording(tmp_path, program):
    kinds = ("interval=1ms", *EVERY_KIND[1:], f"trace={PROGRAMS[program].method}:100us", "recompile")
    carry(tmp_path, program, 17, ["-Xmx256m"], Spell(kinds, 0.5), Spell((*kinds, "memlimit=4m"), 3, dumps=2))
    assert jplumb_json("info", tmp_path / "spell-1")["cpu"]["lost_ns_by_reason"]["memory"] == 0


@pytest.mark.longest
def test_a_dump_waits_for_a_writer_that_is_behind(tmp_path):
    """Each of these chunks has room for a sample or two, until the writer makes them larger to keep up."""
    assert carry(tmp_path, "javac", 25, [], Spell(("interval=100us", "chunksize=16k"), 6, dumps=2)) > 1000
    assert balanced_ledger(tmp_path / "spell-0")["lost"] < 0.02


@pytest.mark.longest
@pytest.mark.parametrize("version", [17, 21, 25])
def test_traces_come_and_go_while_another_agent_retransforms(tmp_path, version):
    spells = [Spell(("trace=Hostile.mix",), 0.05) for _ in range(60)]
    assert carry(tmp_path, "redefining", version, [], *spells)


@pytest.mark.parametrize(
    "jvms", [pytest.param(3, marks=pytest.mark.long), pytest.param(100, marks=pytest.mark.longest)]
)
def test_attaching_to_fresh_jvms_that_make_megamorphic_calls(tmp_path, jvms):
    for number in range(jvms):
        assert carry(tmp_path / str(number), "megamorphic", 8, [], Spell(("interval=100us",), 0.1))


@pytest.mark.long
def test_libraries_come_and_go_beside_500_others(tmp_path):
    assert carry(tmp_path, "libraries", 25, [], Spell((), 0.5), Spell(("interval=250us",), 3)) > 1000
    info = jplumb_json("info", tmp_path / "spell-1")
    (writer,) = [thread for thread in info["threads"] if thread["name"] == "jplumb writer"]
    assert writer["cpu_ns"] < 0.3 * info["cpu"]["process_ns"]


@pytest.mark.long
@pytest.mark.parametrize("version", in_ci([17, 25], 1))
@pytest.mark.parametrize("collector", ["-XX:+UseZGC", "-XX:+UseShenandoahGC"])
def test_deep_stacks_under_concurrent_collectors(tmp_path, version, collector):
    if version in jdks() and collector not in collectors(version):
        pytest.skip(f"this JDK {version} was built without {collector}")
    assert carry(tmp_path, "collecting", version, [collector], Spell(EVERY_KIND, 2)) > 1000
