"""What one run of the soak does. A seed decides all of it."""

import functools
import math
import random
from dataclasses import dataclass

from harness import CHOSEN_VERSION, IS_EMULATED, jdks, run
from soak.programs import NATIVE, NEIGHBOURS, PROGRAMS

COLLECTORS = ["SerialGC", "ParallelGC", "ConcMarkSweepGC", "G1GC", "ZGC", "ShenandoahGC"]
UNLOCK = "-XX:+UnlockExperimentalVMOptions"
# A kind that is on already can't be added.
IMPLIED_BY = {
    "wall": {"all", "requests"},
    "lock": {"all", "requests"},
    "alloc": {"all", "live"},
    "live": {"all"},
}


@dataclass(frozen=True)
class Spell:
    """One recording."""

    options: tuple[str, ...]
    seconds: float
    dumps: int = 0
    dump_options: tuple[str, ...] = ()
    added: tuple[str, ...] = ()  # kinds that it gets halfway
    resumes: bool = False  # halfway it is stopped and resumed


@dataclass(frozen=True)
class Arrival:
    """When a program of NEIGHBOURS loads its library."""

    spell: int
    is_during: bool  # or else before it


@dataclass(frozen=True)
class Plan:
    program: str
    version: int
    flags: tuple[str, ...]
    spells: tuple[Spell, ...]
    from_start: bool = False  # the first spell is given with -agentpath
    to_exit: bool = False  # the last is still running when the program ends
    arrival: Arrival | None = None
    checks_outputs: bool = False


@functools.cache
def collectors(version: int) -> list[str]:
    def is_there(name: str) -> bool:
        answer = run(jdks()[version] / "bin/java", UNLOCK, f"-XX:+Use{name}", "-version", status=None)
        return answer.returncode == 0 and "Ignoring" not in answer.stderr

    return [f"-XX:+Use{name}" for name in COLLECTORS if is_there(name)]


def drawn_versions() -> list[int]:
    return [CHOSEN_VERSION] if CHOSEN_VERSION else list(jdks())


class Dice(random.Random):
    def maybe(self, chance: float, *choices: str) -> list[str]:
        return [self.choice(choices)] if self.random() < chance else []


def choose_flags(dice: Dice, program: str, version: int) -> tuple[str, ...]:
    return (
        UNLOCK,
        dice.choice(collectors(version)),
        f"-Xmx{dice.choice(PROGRAMS[program].heaps)}",
        *dice.maybe(0.4 * (version >= 25), f"-XX:{'+' if version < 27 else '-'}UseCompactObjectHeaders"),
        *dice.maybe(0.2, f"-XX:ReservedCodeCacheSize={PROGRAMS[program].small_code_cache}"),
        *dice.maybe(0.2, "-XX:-TieredCompilation", "-XX:TieredStopAtLevel=1", "-XX:+PreserveFramePointer"),
        *dice.maybe(0.05, "-Xcheck:jni"),
    )


def choose_event(dice: Dice, method: str) -> tuple[str, ...]:
    """Empty for none, which leaves the other kinds alone."""
    interval = f"interval={dice.choice(['100us', '100us', '100us', '250us', '1ms', '10ms'])}"
    with_perf = 0 if IS_EMULATED else 1  # qemu has none
    weights = {
        ("event=cpu", interval): 22,
        ("event=cpu", interval, "all-user"): with_perf,
        ("event=cpu", "rate=2000/s"): 1,
        ("event=ctimer", interval): 8,
        (f"event={method}", "interval=20"): 2,
        ("event=java.lang.Thread.sleep*", "interval=20"): 1,
        ("event=malloc", "interval=20"): 1,
        ("event=page-faults", "interval=20"): with_perf,
        (): 2,
    }
    return dice.choices(list(weights), list(weights.values()))[0]


def choose_kinds(dice: Dice, program: str, version: int, may_sample_cpu: bool) -> list[str]:
    method = PROGRAMS[program].method
    return [
        *dice.maybe(0.4, "wall=1ms", "wall=5ms", "wall=50ms"),
        *dice.maybe(0.4 * (version >= 11), "alloc=16k", "alloc=512k"),
        *dice.maybe(0.25 * (version >= 11), "live"),
        *dice.maybe(0.4, "lock=0", "lock=1ms"),
        *dice.maybe(0.2, f"trace={method}", f"trace={method}:100us"),
        *dice.maybe(0.3, "exceptions"),
        *dice.maybe((0.7 if program in ("jetty", "serving") else 0.2) * may_sample_cpu, "requests"),
        *dice.maybe(0.05 * may_sample_cpu, "ttsp"),
        *dice.maybe(0.05 * may_sample_cpu, "all"),
        *dice.maybe(0.9 if program in NATIVE else 0.4, "nativemem", "nativemem=4k", "nativemem=0"),
        *dice.maybe(0.9 if program in NATIVE else 0.3, "nativelock", "nativelock=0"),
    ]


def name_of(option: str) -> str:
    return option.partition("=")[0]


def choose_settings(dice: Dice, program: str, kinds: set[str], needs_perf: bool) -> list[str]:
    return [
        *dice.maybe(0.5, "chunksize=16k", "chunksize=1m", "chunktime=1s", "loop=1s"),
        *dice.maybe(0.1, "maxsize=4m", "maxage=2s"),
        *dice.maybe(0.2, "memlimit=4m", "memlimit=8m"),
        *dice.maybe(0.2, "cstack=no", "jstackdepth=8", "codesize=0"),
        *dice.maybe(0.1, "recompile"),
        *dice.maybe(0.05, "prevent=yes", "prevent=no"),
        *dice.maybe(0.05 * (not needs_perf), "signal=40"),  # perf is refused a real-time signal
        *dice.maybe(0.1 * (program != "exhausting"), "jfrsync", "jfrsync=profile"),  # the JDK's needs the heap
        *dice.maybe(0.3 * ("wall" in kinds), "nobatch", "filter=main;pool-*;storm-*"),
        *dice.maybe(0.15 * ("nativemem" in kinds), "nofree"),
        *dice.maybe(0.6 * ("live" in kinds), "roots", "roots=10ms"),
    ]


def choose_spell(dice: Dice, program: str, version: int, seconds: float) -> Spell:
    event = choose_event(dice, PROGRAMS[program].method)
    kinds = choose_kinds(dice, program, version, "interval=20" not in event)
    halfway = dice.choices(["add", "resume", "timeout", ""], [3, 2, 1, 9])[0]
    addable = [
        kind for kind in kinds if kind != "all" and not IMPLIED_BY.get(name_of(kind), set()) & set(kinds)
    ]
    added = dice.maybe(halfway == "add", *addable) if addable else []
    kinds = [kind for kind in kinds if kind not in added]
    names = set(map(name_of, kinds))
    timeout = [f"timeout={math.ceil(seconds * 500)}ms"] * (halfway == "timeout")
    needs_perf = not {"all-user", "event=malloc", "event=page-faults"}.isdisjoint(event)
    options = (*event, *kinds, *choose_settings(dice, program, names, needs_perf), *timeout)
    for_dumps = (
        *dice.maybe(0.2, "last=1s"),
        *dice.maybe(0.3 * ("live" in names and not timeout), "roots=10ms"),
    )
    return Spell(options, seconds, dice.choice([0, 0, 1, 3]), for_dumps, tuple(added), halfway == "resume")


def choose_plan(seed: int, seconds: float, programs: list[str]) -> Plan:
    """Its recordings last about `seconds` in all."""
    dice = Dice(seed)
    program = dice.choice(programs)
    version = dice.choice([each for each in drawn_versions() if each >= PROGRAMS[program].oldest])
    spells: list[Spell] = []
    while (left := seconds - sum(spell.seconds + 0.1 for spell in spells)) > 0:
        length = min(left, dice.choice([0.001, 0.01, 0.1, 2, 5, seconds]))
        spells.append(choose_spell(dice, program, version, length))
    flags = choose_flags(dice, program, version)
    from_start, to_exit = dice.random() < 0.5, dice.random() < 0.5
    arrival = Arrival(dice.randrange(len(spells)), dice.random() < 0.5) if program in NEIGHBOURS else None
    return Plan(program, version, flags, tuple(spells), from_start, to_exit, arrival, checks_outputs=True)
