"""How often the audit's inferences agree with the compiler, on real programs.

A recording from the start has full records. A copy is made to look like one from a late attach, by blanking all
that only the records between safepoints tell. Both are annotated, and compared instruction by instruction."""

from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import LIBRARY, jdks, jplumb_json, real_program, run

HEADER_SIZE, COMPILED_CODE, EARLY_CODE, UTF8 = 68, 99, 3, 3


class Numbers:
    """Reads our own events, as docs/format.md has them."""

    def __init__(self, data: bytearray, at: int) -> None:
        self.data, self.at = data, at

    def next(self) -> int:
        value = 0
        for shift in range(0, 57, 7):
            byte = self.data[self.at]
            self.at += 1
            value |= (byte if shift == 56 else byte & 0x7F) << shift
            if byte < 0x80:
                break
        return value

    def skip_string(self) -> slice:
        size = self.next() if self.next() == UTF8 else 0
        self.at += size
        return slice(self.at - size, self.at)

    def replace(self, value: int) -> None:
        start = self.at
        self.next()
        self.data[start : self.at] = bytes([value, *[0] * (self.at - start - 1)])
        for at in range(start, self.at - 1):
            self.data[at] |= 0x80


def compiled_code_events(data: bytearray) -> Iterator[Numbers]:
    at = chunk_end = 0
    while at < len(data):
        if at == chunk_end:
            chunk_end += int.from_bytes(data[at + 8 : at + 16], "big")
            at += HEADER_SIZE
        event = Numbers(data, at)
        at += event.next()
        if event.next() == COMPILED_CODE:
            yield event


def blind(event: Numbers) -> None:
    _time, _id, _method, _level = (event.next() for _ in range(4))
    event.replace(EARLY_CODE)
    _osr_entry = event.next()
    _code, scopes_at, records_at = (event.skip_string() for _ in range(3))
    table, records = (Numbers(bytearray(b64decode(event.data[at])), 0) for at in (scopes_at, records_at))
    scopes: dict[int, tuple[int, int]] = {}
    while table.at < len(table.data):
        scopes[len(scopes) + 1] = (table.next(), table.at)
        _method, _bci = table.next(), table.next()
    while records.at < len(records.data):
        _offset, scope, is_safepoint = records.next(), records.next(), records.next()
        while is_safepoint and scope in scopes:
            scope, _ = scopes.pop(scope)
    for _, method_at in scopes.values():
        Numbers(table.data, method_at).replace(0)
    event.data[scopes_at] = b64encode(table.data)


def sampled_instructions(path: Path) -> dict[tuple[int, int], Any]:
    compilations = jplumb_json("annotate", "-n0", path, "*")["compilations"]
    return {
        (compilation["compile_id"], instruction["offset"]): instruction
        for compilation in compilations
        for instruction in compilation["instructions"]
        if instruction["samples"] and compilation["level"] == 4
    }


def methods_of(instruction: Any) -> list[str]:
    return [frame.split(":")[0] for frame in reversed(instruction["frames"])]


def compare(full: Path, blinded: Path, samples: Counter[str], agreeing: Counter[str]) -> None:
    data = bytearray(full.read_bytes())
    for event in compiled_code_events(data):
        blind(event)
    blinded.write_bytes(data)
    guesses = sampled_instructions(blinded)
    for key, known in sampled_instructions(full).items():
        if known["mark"] == "recorded":
            guess, truth = guesses[key], methods_of(known)
            shown = methods_of(guess)
            is_coarse = guess["mark"] == "coarse"
            row = guess["basis"] if not is_coarse else "coarse, with inlined frames" if shown[1:] else "coarse"
            samples[row] += known["samples"]
            agreeing[row] += known["samples"] * (shown == (truth[: len(shown)] if is_coarse else truth))


def inference(folder: Path) -> None:
    """The audit's inferences in C2's code, against the records that were hidden from it."""
    samples: Counter[str] = Counter()
    agreeing: Counter[str] = Counter()
    for version in (8, 25):
        for name, rounds in {"javac": 30, "h2": 200, "rhino": 500}.items():
            path = folder / f"{name}{version}.jfr"
            agent = f"-agentpath:{LIBRARY}=start,interval=1ms,codesize=64m,file={path}"
            run(*real_program(jdks()[version], name, rounds, agent), cwd=folder, input="")
            compare(path, folder / "blinded.jfr", samples, agreeing)
    print("| Basis | Share of the samples | Same methods as the record |\n|---|---|---|")
    for row, count in samples.most_common():
        print(f"| {row} | {count / samples.total():.1%} | {agreeing[row] / count:.0%} |")
