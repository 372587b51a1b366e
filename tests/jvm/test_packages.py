"""Each way to install, from a clone that is gone by the time that its products are used."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from conditions import with_mounts
from harness import BUILD, CACHE, ROOT, classes, jdks, jplumb, judge, run, running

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
        packages = Path(shutil.move(clone / "build/packages", folder))
        shutil.rmtree(clone)
        (folder / "from tarball").mkdir()
        run("tar", "xf", *packages.glob("*.tar.gz"), "--strip-components=1", "-C", folder / "from tarball")
        run("dpkg-deb", "--extract", *packages.glob("*.deb"), folder / "deb")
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


def test_the_released_agent_runs_on_glibc_2_17(products):
    library = products / "from tarball/lib/libjplumb.so"
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", run("objdump", "-T", library).stdout))) <= 17
    if 8 not in jdks():
        pytest.skip("JDK 8 is missing")
    (old,) = (CACHE / "sysroot").glob("*/sysroot/lib64")
    java = [
        jdks()[8] / "bin/java",
        f"-agentpath:{library}=start,interval=1ms,file=a.jfr",
        "-cp",
        classes(),
        "Busy",
    ]
    swap = f'mount --bind "{old}/ld-2.17.so" /lib64/ld-linux-x86-64.so.2; export LD_LIBRARY_PATH="{old}"'
    with running(with_mounts(swap, java)) as jvm:
        assert "libc-2.17.so" in Path(f"/proc/{jvm.pid}/maps").read_text()
        jvm.wait_for_samples(300)
        jvm.finish()
    assert any(sample.frames[0].name == "Busy.spin" for sample in judge(Path("a.jfr")).samples)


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


def test_the_agent_builds_against_musl():
    """With the machine's libiberty, which was built to call two of glibc's checked functions."""
    Path("include").mkdir()
    for name in ("linux", "asm-generic", "x86_64-linux-gnu/asm", "libiberty", "xxhash.h"):
        Path("include", Path(name).name).symlink_to(f"/usr/include/{name}")
    excused = ",".join(f"--ignore-unresolved-symbol=__{name}_chk" for name in ("sprintf", "snprintf"))
    settings = {
        "JPLUMB_AGENT_ONLY": "ON",
        "JPLUMB_STRICT": "ON",
        "CMAKE_C_COMPILER": "musl-gcc",
        "CMAKE_C_FLAGS": f"-idirafter {Path('include').resolve()}",
        "CMAKE_SHARED_LINKER_FLAGS": f"-Wl,{excused}",
        "IBERTY": re.search(r"IBERTY:FILEPATH=(.*)", (BUILD / "CMakeCache.txt").read_text())[1],
    }
    run("cmake", "-S", ROOT, "-B", "musl", *(f"-D{name}={value}" for name, value in settings.items()))
    run("cmake", "--build", "musl", "--parallel", os.cpu_count())
    assert re.findall(r"NEEDED\s+(\S+)", run("objdump", "-p", "musl/lib/libjplumb.so").stdout) == ["libc.so"]
