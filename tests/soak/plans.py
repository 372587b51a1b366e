"""What one run of the soak does. A seed decides all of it."""

import functools
import random
from dataclasses import dataclass

from harness import CHOSEN_VERSION, IS_EMULATED, jdks, run
from soak.programs import NATIVE, NEIGHBOURS, PROGRAMS

COLLECTORS = ["SerialGC", "ParallelGC", "ConcMarkSweepGC", "G1GC", "ZGC", "ShenandoahGC"]
UNLOCK = "-XX:+UnlockExperimentalVMOptions"


@dataclass(frozen=True)
class Spell:
    """One recording."""

    options: tuple[str, ...]
    seconds: float
    dumps: int = 0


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


def choose_options(dice: Dice, program: str, version: int) -> tuple[str, ...]:
    method = PROGRAMS[program].method
    interval = dice.choice(["100us", "100us", "100us", "250us", "1ms", "10ms"])
    clocks = [(f"event={event}", f"interval={interval}") for event in ("cpu", "ctimer")]
    counted = [
        (f"event={event}", "interval=20") for event in (method, "java.lang.Thread.sleep*", "page-faults")
    ]
    event = dice.choices([*clocks, *counted], [24, 8, 2, 1, 0 if IS_EMULATED else 1])[0]  # qemu has no perf
    options = (
        *event,
        *dice.maybe(0.4, "wall=1ms", "wall=5ms", "wall=50ms"),
        *dice.maybe(0.4 * (version >= 11), "alloc=16k", "alloc=512k"),
        *dice.maybe(0.25 * (version >= 11), "live"),
        *dice.maybe(0.4, "lock=0", "lock=1ms"),
        *dice.maybe(0.2, f"trace={method}", f"trace={method}:100us"),
        *dice.maybe(0.5, "chunksize=16k", "chunksize=1m", "chunktime=1s", "loop=1s"),
        *dice.maybe(0.2, "memlimit=4m", "memlimit=8m"),
        *dice.maybe(0.2, "cstack=no", "jstackdepth=8", "codesize=0"),
        *dice.maybe(0.1, "recompile"),
        *dice.maybe(0.3, "exceptions"),
        *dice.maybe((0.7 if program == "jetty" else 0.2) * (event in clocks), "requests"),
        *dice.maybe(0.9 if program in NATIVE else 0.4, "nativemem", "nativemem=4k", "nativemem=0"),
        *dice.maybe(0.9 if program in NATIVE else 0.3, "nativelock", "nativelock=0"),
    )
    return (*options, *dice.maybe(0.6 * ("live" in options), "roots", "roots=10ms"))


def choose_plan(seed: int, seconds: float, programs: list[str]) -> Plan:
    """Its recordings last about `seconds` in all."""
    dice = Dice(seed)
    program = dice.choice(programs)
    version = dice.choice([each for each in drawn_versions() if each >= PROGRAMS[program].oldest])
    spells: list[Spell] = []
    while (left := seconds - sum(spell.seconds + 0.1 for spell in spells)) > 0:
        length = min(left, dice.choice([0.001, 0.01, 0.1, 2, 5, seconds]))
        spells.append(Spell(choose_options(dice, program, version), length, dice.choice([0, 0, 1, 3])))
    flags = choose_flags(dice, program, version)
    from_start, to_exit = dice.random() < 0.5, dice.random() < 0.5
    arrival = Arrival(dice.randrange(len(spells)), dice.random() < 0.5) if program in NEIGHBOURS else None
    return Plan(program, version, flags, tuple(spells), from_start, to_exit, arrival)
