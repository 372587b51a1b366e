"""Each way to install, from a clone that is gone by the time that its products are used."""

import os
import re
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

import pytest

from conditions import with_mounts
from harness import (
    CACHE,
    PROCESSOR,
    ROOT,
    classes,
    jdks,
    jplumb,
    jplumb_json,
    judge,
    printed_numbers,
    run,
    running,
    tools_jdk,
)

pytestmark = pytest.mark.longest
SYSTEMS_JAVA = "/usr/bin/java"  # which any user can run
UNPRIVILEGED = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


@pytest.fixture(scope="module")
def products():
    if not (ROOT / ".git").exists() or not shutil.which("micromamba"):
        pytest.skip("the repository or micromamba is missing")
    with tempfile.TemporaryDirectory() as name:
        folder, clone = Path(name), Path(name, "clone")
        folder.chmod(0o755)
        run("git", "clone", ROOT.as_uri(), clone)
        subprocess.run(["make", "-C", clone, "install", f"PREFIX={folder}/made here", "packages"], check=True)
        run(clone / "scripts/setup.sh", "musl")
        packages = Path(shutil.move(clone / "build/packages", folder))
        shutil.rmtree(clone)
        for place, processor in [("from tarball", PROCESSOR), ("aarch64", "aarch64")]:
            (folder / place).mkdir()
            run(
                "tar",
                "xf",
                *packages.glob(f"*-{processor}.tar.gz"),
                "--strip-components=1",
                "-C",
                folder / place,
            )
        machine = run("dpkg", "--print-architecture").stdout.strip()
        run("dpkg-deb", "--extract", *packages.glob(f"*_{machine}.deb"), folder / "deb")
        shutil.copytree(classes(), folder / "classes")
        yield folder


@pytest.mark.parametrize("prefix", ["made here", "from tarball", "deb/usr"])
def test_an_unprivileged_user_gets_a_report(products, prefix):
    home = Path(tempfile.mkdtemp(dir=products))
    home.chmod(0o777)
    command = home / "jplumb"
    command.symlink_to(products / prefix / "bin/jplumb")
    user = {"cwd": home, "env": {"PATH": os.defpath}, **UNPRIVILEGED}
    java = [SYSTEMS_JAVA, "-cp", products / "classes"]

    run(command, "run", "-f", "launched.html", "--", *java, "Mix", 0.5, **user)
    assert "Mix.first" in (home / "launched.html").read_text()
    with running([*java, "Busy"], **user) as jvm:
        run(command, "-d", 1, "-f", "attached.html", jvm.pid, **user)
    assert "Busy.spin" in (home / "attached.html").read_text()
    assert "no default destination" in run(command, "push", ".", status=2, **user).stderr
    for shipped in ("man/man1/jplumb.1", "doc/jplumb/NOTICES.md", "bash-completion/completions/jplumb"):
        run("test", "-r", products / prefix / "share" / shipped, **user)
    run("test", "-r", products / prefix / "lib/jplumb-otel.jar", **user)


def test_the_released_agent_runs_on_glibc_2_17(products):
    library = products / "from tarball/lib/libjplumb.so"
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", run("objdump", "-T", library).stdout))) <= 17
    if 8 not in jdks():
        pytest.skip("JDK 8 is missing")
    (old,) = (CACHE / f"sysroot-{PROCESSOR}").glob("*/sysroot/lib64")
    java = [
        jdks()[8] / "bin/java",
        f"-agentpath:{library}=start,interval=1ms,file=a.jfr",
        "-cp",
        classes(),
        "Busy",
    ]
    loader = run("patchelf", "--print-interpreter", java[0]).stdout.strip()
    swap = f'mount --bind "{old}/ld-2.17.so" {loader}; export LD_LIBRARY_PATH="{old}"'
    with running(with_mounts(swap, java)) as jvm:
        assert "libc-2.17.so" in Path(f"/proc/{jvm.pid}/maps").read_text()
        jvm.wait_for_samples(300)
        jvm.finish()
    assert any(sample.frames[0].name == "Busy.spin" for sample in judge(Path("a.jfr")).samples)


def test_there_are_packages_for_both_processors(products):
    assert {run("dpkg-deb", "-f", deb, "Architecture").stdout for deb in products.glob("packages/*.deb")} == {
        "amd64\n",
        "arm64\n",
    }
    with zipfile.ZipFile(products / "packages/jplumb.jar") as jar:
        assert jar.read("jplumb/aarch64/libjplumb.so") == (products / "aarch64/lib/libjplumb.so").read_bytes()
        assert (
            jar.read(f"jplumb/{PROCESSOR}/libjplumb.so") == (products / "deb/usr/lib/libjplumb.so").read_bytes()
        )


def in_empty_root(products, *words):
    """The root holds the tarball and the test's files, and has no /proc, /tmp or /dev."""
    shutil.copytree(products / "from tarball", "jplumb", dirs_exist_ok=True)
    return with_mounts(":", ["chroot", Path.cwd(), *words])


def test_the_tarballs_command_needs_nothing_installed(products, recording):
    Path("a.jfr.zst").write_bytes(subprocess.check_output(["zstd", "-c", recording]))
    run(*in_empty_root(products, "/jplumb/bin/jplumb", "convert", "/a.jfr.zst", "/a.html"))
    assert "Mix.first" in Path("a.html").read_text()


def test_nor_does_its_push(products, recording, server):
    shutil.copy(recording, "a.jfr")
    Path("etc").mkdir()
    Path("etc/hosts").write_text("127.0.0.1 collector\n")
    url = server.url.replace("127.0.0.1", "collector")
    run(
        *in_empty_root(products, "/jplumb/bin/jplumb", "push", "--to", url, "/a.jfr"),
        env={"PATH": os.environ["PATH"]},
    )
    assert server.accepted


@pytest.mark.parametrize("processor", ["x86_64", "aarch64"])
def test_the_released_agent_needs_only_what_musl_has(products, processor):
    """musl's loader binds every symbol as it lists a library."""
    library = f"jplumb/{processor}/libjplumb.so"
    with zipfile.ZipFile(products / "packages/jplumb.jar") as jar:
        jar.extract(library)
    (loader,) = (CACHE / f"debian/musl-{processor}").glob("usr/lib/*/libc.so")
    emulator = [] if processor == PROCESSOR else [CACHE / f"debian/qemu/usr/bin/qemu-{processor}"]
    assert run(*emulator, loader, "--list", library).stderr == ""
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", run("readelf", "-V", library).stdout))) <= 17


def java_under_musl():
    """No JDK that was built for musl is to be had, so this is the usual one with musl's loader and a few
    functions more. Returns the words that start it."""
    Path("jdk/bin").mkdir(parents=True)
    home, loader = Path("jdk").resolve(), f"/lib/ld-musl-{PROCESSOR}.so.1"
    for name in ("lib", "conf"):
        (home / name).symlink_to(tools_jdk() / name)
    java = shutil.copy(tools_jdk() / "bin/java", home / "bin")
    extras = Path(run("patchelf", "--print-interpreter", java).stdout.strip()).name
    run(
        "musl-gcc",
        "-D_GNU_SOURCE",
        "-shared",
        "-fPIC",
        ROOT / "tests/workloads/glibc_extras.c",
        "-o",
        home / extras,
    )
    run("patchelf", "--set-interpreter", loader, "--add-needed", extras, java)
    return ["env", f"LD_LIBRARY_PATH={home}/lib/server:{home}/lib:{home}", java, "-cp", classes()]


def test_native_memory_is_counted_once_under_musl(products):
    """Its calloc and posix_memalign call other functions that are hooked."""
    library = Path("libleaks.so").resolve()
    include, source = tools_jdk() / "include", ROOT / "tests/workloads/leaks.c"
    run(
        "musl-gcc",
        "-shared",
        "-fPIC",
        "-O2",
        "-D_GNU_SOURCE",
        f"-I{include}",
        f"-I{include}/linux",
        source,
        "-o",
        library,
    )
    command = products / "from tarball/bin/jplumb"
    with running([*java_under_musl(), "NativeLeaks", library]) as jvm:
        for form in ("malloc", "calloc", "posix_memalign", "strdup"):
            run(command, "start", "--nativemem", "--nativelock", "-f", f"{form}.jfr", jvm.pid)
            jvm.tell(f"leak {form} 4096 12000 0")
            run(command, "stop", jvm.pid)
            recording = judge(Path(f"{form}.jfr"))
            assert recording.weight("profiler.Malloc", "traffic") == pytest.approx(
                10 * 12000 * 4096, rel=0.2
            ), form
            assert jplumb_json("top", "--leak", f"{form}.jfr")["total"] == pytest.approx(
                12000 * 4096, rel=0.3
            ), form


def test_the_released_agent_records_under_musl(products):
    """The JVM can't see the tarball, as in a container, so it gets a copy of the agent."""
    command = products / "from tarball/bin/jplumb"
    with running(with_mounts(f"mount -t tmpfs tmpfs '{products}'", [*java_under_musl(), "Busy"])) as jvm:
        run(command, "start", "--all", "--exceptions", "-i", "1ms", "-f", "a.jfr", jvm.pid)
        jvm.wait_for_samples(500)
        maps = Path(f"/proc/{jvm.pid}/maps").read_text()
        (copy,) = set(re.findall(r"/\S*libjplumb.*", maps))
        os.unlink(copy)  # a second copy must find the first
        assert "stopped" in run(command, "stop", jvm.pid).stdout
        for path in set(re.findall(r"/\S*libjplumb\S*$", Path(f"/proc/{jvm.pid}/maps").read_text(), re.M)):
            os.unlink(path)
    assert "musl" in maps and "libc.so.6" not in maps
    samples = judge(Path("a.jfr")).of("spinner")
    assert (
        sum(sample.frames[-1].name == "java.lang.Thread.run" for sample in samples) > 0.99 * len(samples) > 300
    )


@pytest.mark.parametrize("call", ["sleep", "poll", "epoll"])
def test_no_blocking_call_is_cut_short_under_musl(products, call):
    flags = ["-D_GNU_SOURCE", "-shared", "-fPIC", f"-I{tools_jdk()}/include", f"-I{tools_jdk()}/include/linux"]
    run("musl-gcc", *flags, ROOT / "tests/workloads/waits.c", "-o", "waits.so")
    agent = f"-agentpath:{products}/from tarball/lib/libjplumb.so=start,event=ctimer,interval=1ms,file=a.jfr"
    counts = printed_numbers(
        run(*java_under_musl(), agent, "Waits", Path("waits.so").resolve(), call, 2).stdout
    )
    assert counts["calls"] > 100 and counts["cut_short"] == 0


def test_the_jar_installs_into_a_maven_repository(products):
    repository = Path("repository").resolve()
    plugin = "org.apache.maven.plugins:maven-install-plugin:3.1.1"
    run(
        "mvn",
        "-B",
        f"{plugin}:install-file",
        f"-Dfile={products}/packages/jplumb.jar",
        f"-DlocalRepositoryPath={repository}",
    )
    version = jplumb("--version").stdout.split()[-1]
    installed = repository / f"jplumb/jplumb/{version}/jplumb-{version}.jar"
    assert installed.read_bytes() == (products / "packages/jplumb.jar").read_bytes()
