"""The rules that keep the agent safe and the code in order."""

import re

from harness import BUILD, LIBRARY, ROOT, jplumb, run

COMMON = ["base", "os", "jfr", "profile", "report"]
COLUMNS = [
    COMMON + ["native", "hotspot", "classfile", "walk", "record", "sampler", "agent"],
    COMMON + ["attach", "audit", "push", "cli"],
]

IN_HANDLER = """walk/* native/code_map native/dwarf native/eh_frame hotspot/code hotspot/scopes
    hotspot/method_tag hotspot/threads os/perf_sample os/bell os/guard os/signals record/ring_claim
    sampler/cpu_signal sampler/other_signals hotspot/mounted os/fault_handler os/handler_stack
    os/own_memory os/restart sampler/weights hotspot/heap hotspot/zgc
    hotspot/bytecodes hotspot/monitors record/holders record/waits""".split()
SAFE_IN_HANDLER = set(
    """__errno_location __stack_chk_fail clock_gettime ioctl memcmp memcpy memmove memset prctl
    pthread_getspecific pthread_sigmask raise sigaction sigaddset sigemptyset strstr
    syscall""".split()
)


def test_a_folder_includes_only_those_above_it():
    for path in (ROOT / "src").glob("*/*.[ch]"):
        column = next(column for column in COLUMNS if path.parent.name in column)
        included = set(re.findall(r'#include "(\w+)/', path.read_text()))
        assert included <= set(column[: column.index(path.parent.name) + 1]), path


def test_the_library_exports_its_entry_points_and_needs_only_libc():
    exported = {line.split()[-1] for line in run("nm", "-D", "--defined-only", LIBRARY).stdout.splitlines()}
    assert exported == {
        "Agent_OnLoad",
        "Agent_OnAttach",
        "JNI_OnLoad",
        "Java_jplumb_Agent_link",
        "Java_one_profiler_AsyncProfiler_execute0",
    }
    needed = re.findall(r"NEEDED\s+(\w+)", run("objdump", "-p", LIBRARY).stdout)
    assert set(needed) <= {"libc", "libm", "libdl", "libpthread", "librt", "ld"}


def call_graph():
    """From each function in the library to those that it calls or jumps to."""
    graph, current = {}, set()
    for line in run("objdump", "-d", "--no-show-raw-insn", LIBRARY).stdout.splitlines():
        if start := re.match(r"([0-9a-f]+) <([^>]+)>:", line):
            current = graph.setdefault((int(start[1], 16), start[2]), set())
        elif call := re.search(r"\t(?:call|j\w+)\s+([0-9a-f]+) <([^>+]+)>", line):
            current.add((int(call[1], 16), call[2]))
    return graph


def reachable_from_handlers():
    graph = call_graph()
    roots = ("on_signal", "deliver_signal", "cpu_sampler_on_signal", "on_fault", "rest_after_fault")
    pending = [function for function in graph if function[1] in roots]
    assert len(pending) == len(roots)
    reached = set(pending)
    while pending:
        fresh = graph.get(pending.pop(), set()) - reached
        reached |= fresh
        pending += [function for function in fresh if "@" not in function[1]]
    return {name for _, name in reached}


def test_signal_handlers_call_only_what_is_safe():
    reached = reachable_from_handlers()
    assert "walk_stack" in reached
    assert {name.removesuffix("@plt") for name in reached if "@" in name} <= SAFE_IN_HANDLER


def test_signal_handlers_keep_small_frames():
    reached = {name.split(".")[0] for name in reachable_from_handlers()}
    frames = [
        line.split("\t")
        for part in IN_HANDLER
        for path in BUILD.glob(f"CMakeFiles/*/src/{part}.c.su")
        for line in path.read_text().splitlines()
    ]
    sizes = {place: int(size) for place, size, _ in frames if place.split(":")[-1].split(".")[0] in reached}
    assert len(sizes) > 40 and max(sizes.values()) <= 640, max(sizes, key=sizes.get)


def test_the_reference_page_is_current():
    assert jplumb("help", "--markdown").stdout == (ROOT / "docs/options.md").read_text(), "run `make docs`"


def test_no_macro_evaluates_an_argument_twice():
    """Those of <sys/param.h> do."""
    assert [path for path in (ROOT / "src").glob("*/*.[ch]") if "<sys/param.h>" in path.read_text()] == []
