"""The rules that keep the agent safe and the code in order."""

import graphlib
import re
from pathlib import Path

from harness import BUILD, LIBRARY, PROCESSOR, ROOT, jplumb, run

SRC = ROOT / "src"
COMMON = ["base", "arch", "os", "kinds", "options", "jfr", "ledger", "profile", "analysis", "explain", "report"]
AGENT = [
    "native",
    "hotspot",
    "classfile",
    "walk",
    "buffer",
    "store",
    "writer",
    "jvmti",
    "probes",
    "hooks",
    "threads",
]
LAYERS = [
    [*COMMON, *(f"agent/{folder}" for folder in AGENT), "agent/sources", "agent"],
    [*COMMON, "attach", "audit", "push", "cli"],
]

# The parts of a processor's folder that belong to a later layer.
ARCH_PARTS = {
    **dict.fromkeys(["frames", "return_path"], "agent/hotspot"),
    **dict.fromkeys(["decoder", "decoders"], "audit"),
    "jni_wrappers": "agent/probes",
}

# The only sources that may include another's files.
SOURCE_USES = {
    "alloc": {"live"},
    "lock": {"waits"},
    "wall": {"waits"},
    "requests": {"span"},
    "live": {"pauses"},
    "memory": {"nativemem"},
}

# From where samples are taken to the file, and what turns the sources on and off.
PIPELINE = [
    *(f"agent/{folder}/*" for folder in AGENT),
    "agent/sources/source.*",
    "agent/source_set.*",
    "agent/process_hooks.*",
]

SAFE_IN_HANDLER = set(
    """__errno_location __stack_chk_fail clock_gettime getauxval ioctl memcmp memcpy memmove memset prctl
    pthread_getspecific pthread_self pthread_sigmask raise sigaction sigaddset sigemptyset strstr
    syscall""".split()
)


def c_files():
    return sorted(SRC.rglob("*.[ch]"))


def code_of(path):
    """Without its comments."""
    return re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.S)


def includes_of(path):
    return [SRC / name for name in re.findall(r'#include "(.+/.+)"', path.read_text())]


def layer_of(path):
    parts = path.relative_to(SRC).parts[:-1]
    if parts[0] == "arch":
        return ARCH_PARTS.get(path.stem, "arch")
    return "/".join(parts[:2])


def source_of(path):
    return path.parent.name if path.parent.parent == SRC / "agent/sources" else None


def test_a_folder_includes_only_those_before_it():
    for path in c_files():
        order = next(layers for layers in LAYERS if layer_of(path) in layers)
        allowed = order[: order.index(layer_of(path)) + 1]
        assert [each for each in includes_of(path) if layer_of(each) not in allowed] == [], path


def test_a_source_keeps_to_its_folder_and_has_its_tests():
    for path in filter(source_of, c_files()):
        others = {source_of(each) for each in includes_of(path)} - {None, source_of(path)}
        assert others <= SOURCE_USES.get(source_of(path), set()), path
    for folder in filter(Path.is_dir, (SRC / "agent/sources").iterdir()):
        assert sum("REGISTER_SOURCE(" in path.read_text() for path in folder.glob("*.c")) == 1, folder
        assert list((ROOT / "tests/sources" / folder.name).glob("test_*.py")), folder


def kinds_named_in(path):
    kinds = re.findall(r"^    (KIND_\w+),", (SRC / "kinds/kinds.h").read_text(), re.M)
    assert "KIND_CPU" in kinds
    return set(re.findall(r"\w+", code_of(path))) & set(kinds) - {"KIND_NONE", "KIND_COUNT"}


def test_the_pipeline_names_no_kind():
    paths = [path for pattern in PIPELINE for path in SRC.glob(pattern)]
    assert len(paths) > 100 and {path: kinds for path in paths if (kinds := kinds_named_in(path))} == {}


def test_a_plain_kind_is_named_only_by_its_row_its_source_and_its_rule():
    named = {path.parent.name for path in c_files() if "KIND_EXCEPTIONS" in kinds_named_in(path)}
    assert named == {"kinds", "exceptions", "explain"}


def test_no_jvmti_callback_is_set_twice():
    setting = re.compile(r"(?:callbacks->|[{ ]\.)([A-Z]\w+) = ")
    names = [name for path in c_files() for name in setting.findall(code_of(path))]
    assert {"ThreadStart", "SampledObjectAlloc"} <= set(names) and sorted(names) == sorted(set(names))


def test_no_files_call_each_other_in_a_circle():
    built = [
        max(BUILD.glob(f"CMakeFiles/*/{path.relative_to(ROOT)}.o"), key=lambda each: each.stat().st_mtime)
        for path in SRC.rglob("*.c")
        if path.parent.parent.name != "arch" or path.parent.name == PROCESSOR or path.stem == "decoder"
    ]
    defined_in, needs = {}, {str(path): [] for path in built}
    for line in run("nm", "-gAP", *built).stdout.splitlines():
        path, name, kind = re.match(r"(.*): (\S+) (\S)", line).groups()
        if kind == "T":
            defined_in[name] = path
        elif kind == "U":
            needs[path].append(name)
    calls = {path: {defined_in[name] for name in names if name in defined_in} for path, names in needs.items()}
    assert len(list(graphlib.TopologicalSorter(calls).static_order())) == len(needs)


def test_only_hotspot_knows_the_jdks_version():
    knowing = [path for path in c_files() if re.search(r"(?<![\w.])vm\.version\b", code_of(path))]
    assert {layer_of(path) for path in knowing} <= {"agent/hotspot"}


def test_only_arch_knows_the_processor():
    signs = re.compile(
        r"\bREG_R\w+|\bgregs\b|\bEM_X86|\bR_X86|\bCS_ARCH_|__x86_64__|__builtin_ia32|%%?r[a-z0-9]+\b"
        r"|\bA64\w*|\ba64_\w+|__aarch64__|uc_mcontext"
    )
    assert {path.relative_to(SRC).parts[0] for path in c_files() if signs.search(code_of(path))} == {"arch"}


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
        elif call := re.search(r"\t(?:call|j\w+|bl?|b\.\w+)\s+([0-9a-f]+) <([^>+]+)>", line):
            current.add((int(call[1], 16), call[2]))
    return graph


def reachable_from(roots):
    graph = call_graph()
    pending = [function for function in graph if function[1] in roots]
    assert len(pending) == len(roots)
    reached = set(pending)
    while pending:
        fresh = graph.get(pending.pop(), set()) - reached
        reached |= fresh
        pending += [function for function in fresh if "@" not in function[1]]
    return reached


def imports_among(functions):
    return {name.removesuffix("@plt") for _, name in functions if "@" in name}


def reachable_from_handlers():
    """The roots are those that the kernel or a library calls, and those that are called through a pointer."""
    listeners = [name for path in c_files() for name in re.findall(r"\.on_signal = (\w+)", path.read_text())]
    roots = ("on_signal", "deliver_signal", "dispatch_signal", "on_fault", "rest_after_fault", *listeners)
    hooks = [
        name for path in c_files() for name in re.findall(r"DEFINE_\w*POOL\w*\(\w+s, (\w+)", code_of(path))
    ]
    assert len(hooks) > 10 and listeners
    roots += ("record_hook_call", "track_block", "is_in_wrapper", *(f"{name}_0" for name in hooks))
    return reachable_from(roots)


def test_signal_handlers_call_only_what_is_safe():
    reached = reachable_from_handlers()
    assert "walk_stack" in {name for _, name in reached} and imports_among(reached) <= SAFE_IN_HANDLER


def test_little_is_called_under_the_loaders_lock():
    """An interposer that calls dlsym there deadlocks with another thread's dlopen."""
    harmless = set("__stack_chk_fail memcmp memcpy memset strcmp strlen strncmp strnlen strrchr".split())
    of_hooks = [
        "visit_library",
        "check_binding",
        "check_definitions",
        "hook_slot",
        "restore_slot",
        "check_caller",
    ]
    assert imports_among(reachable_from(of_hooks)) <= harmless
    assert imports_among(reachable_from(["collect_library"])) <= harmless | SAFE_IN_HANDLER


def test_signal_handlers_keep_small_frames():
    functions = [
        (address, name.split(".")[0]) for address, name in reachable_from_handlers() if "@" not in name
    ]
    # The last line for an address is that of the function itself, and not of one that is inlined into it.
    places = run("addr2line", "-a", "-i", "-e", LIBRARY, *(hex(address) for address, _ in functions)).stdout
    files = [lines.splitlines()[-1].split(":")[0] for lines in re.split(r"^0x", places, flags=re.M)[1:]]
    reached = {(file, name) for file, (_, name) in zip(files, functions, strict=True)}
    frames = [
        line.split("\t")
        for path in BUILD.glob("CMakeFiles/*/src/**/*.su")
        for line in path.read_text().splitlines()
    ]
    sizes = {
        place: int(size)
        for place, size, _ in frames
        if (place.split(":")[0], place.split(":")[-1].split(".")[0]) in reached
    }
    assert len(sizes) > 40 and max(sizes.values()) <= 640, max(sizes, key=sizes.get)


def test_the_reference_page_is_current():
    assert jplumb("help", "--markdown").stdout == (ROOT / "docs/options.md").read_text(), "run `make docs`"


def test_no_macro_evaluates_an_argument_twice():
    """Those of <sys/param.h> do."""
    assert [path for path in c_files() if "<sys/param.h>" in path.read_text()] == []
