"""Builds and starts the HTTP services of tests/workloads/services, and makes requests of them on loopback."""

import contextlib
import functools
import http.client
import http.server
import itertools
import threading
import time
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from harness import BUILD, CACHE, ROOT, TIMEOUT, jars, java, jplumb_json, run, running, tools_jdk

SOURCES = ROOT / "tests/workloads/services"
# Spring Boot takes the server that it finds, so each needs the others' jars left out.
SERVERS = {
    "tomcat": ("tomcat-embed",),
    "jetty": ("jetty-", "jakarta.servlet-api"),
    "undertow": ("undertow-", "jakarta.servlet-api"),
    "netty": ("reactor-", "spring-webflux"),
}


def libraries(name):
    return sorted((CACHE / "services" / name).glob("*.jar"))


def spring_libraries(server):
    unwanted = {start for starts in SERVERS.values() for start in starts} - set(SERVERS[server])
    unwanted |= {"spring-webmvc", "Hikari", "spring-jdbc"} if server == "netty" else set()
    return [jar for jar in libraries("spring") if not jar.name.startswith((*unwanted, "spring-boot-loader"))]


def path_of(entries):
    return ":".join(map(str, entries))


@functools.cache
def compiled(name, class_path, release=17):
    folder = BUILD / "services" / name
    flags = [
        "--release",
        release,
        "-parameters",
        "-proc:none",
        "-Xlint:all,-options,-path,-classfile",
        "-Werror",
    ]
    run(tools_jdk() / "bin/javac", *flags, "-cp", class_path, "-d", folder, *(SOURCES / name).glob("*.java"))
    return folder


@functools.cache
def shop_jar(server):
    """Laid out as Spring Boot's plugins do it."""
    classes, path = compiled("shop", path_of(spring_libraries("tomcat"))), BUILD / f"services/shop-{server}.jar"
    (loader,) = [jar for jar in libraries("spring") if jar.name.startswith("spring-boot-loader")]
    with zipfile.ZipFile(path, "w") as jar, zipfile.ZipFile(loader) as launcher:
        jar.writestr(
            "META-INF/MANIFEST.MF",
            "Manifest-Version: 1.0\nMain-Class: org.springframework.boot.loader.launch.JarLauncher\n"
            "Start-Class: com.example.shop.Shop\n",
        )
        for name in launcher.namelist():
            if name.startswith(("org/", "META-INF/services/")):
                jar.writestr(name, launcher.read(name))
        for file in [classes, *sorted(classes.rglob("*"))]:
            jar.write(file, f"BOOT-INF/classes/{file.relative_to(classes)}")
        for library in spring_libraries(server):
            jar.write(library, f"BOOT-INF/lib/{library.name}")
    return path


def spring_settings(remote):
    return [
        f"--remote=http://127.0.0.1:{remote}/",
        "--server.address=127.0.0.1",
        "--server.port=0",
        "--spring.main.banner-mode=off",
        "--logging.level.root=off",
        "--spring.datasource.hikari.maximum-pool-size=2",
    ]


def flux_path():
    path = path_of(spring_libraries("netty"))
    return f"{compiled('flux', path)}:{path}"


@functools.cache
def kotlin_path():
    kotlin = libraries("kotlin")
    runtime = path_of(jar for jar in kotlin if jar.name.startswith(("kotlin-stdlib", "kotlinx-")))
    compiler = ["-cp", path_of(kotlin), "org.jetbrains.kotlin.cli.jvm.K2JVMCompiler", "-no-stdlib", "-Werror"]
    folder = BUILD / "services/kotlin"
    words = [*compiler, "-cp", runtime, "-d", folder, SOURCES / "kotlin/Traces.kt"]
    run(tools_jdk() / "bin/java", "-XX:TieredStopAtLevel=1", *words)
    return f"{folder}:{runtime}"


def plain_server(jdk, server, *flags):
    """The command of a server without a framework. All have the routes of PlainServer."""
    words = [jdk / "bin/java", *flags]
    if server in ("tomcat", "jetty"):
        path = path_of(libraries("javax")[::-1])
        return [*words, "-cp", f"{compiled('javax', path, 8)}:{path}", "JavaxServers", server]
    if server == "jetty12":
        path = jars("jetty-*", "slf4j-*")
        return [*words, "-cp", f"{compiled('jetty12', path)}:{path}", "PlainJetty"]
    if server == "netty":
        path, quiet = flux_path(), BUILD / "services/logback.xml"
        quiet.write_text("<configuration/>")
        return [*words, f"-Dlogback.configurationFile={quiet}", "-cp", path, "com.example.plain.PlainNetty"]
    return java(jdk, *flags, "PlainServer")


class Delayer(http.server.BaseHTTPRequestHandler):
    """Answers /N after N milliseconds."""

    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_GET(self):
        time.sleep(int(self.path[1:]) / 1000)
        self.send_response(200)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def remote_service():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Delayer) as server:
        server.handle_error = lambda *_: None  # its clients are killed
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


class Client:
    """Counts what it has asked for, by the names that the requests should get."""

    def __init__(self, jvm):
        self.jvm, self.port = jvm, int(jvm.process.stdout.readline())
        self.counts, self.answers = Counter(), Counter()
        self.lock = threading.Lock()

    def ask(self, route, numbers, *, method="GET", query="", headers=None, pause=0):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT)
        for number in numbers:
            body = "text" if method == "POST" else None
            connection.request(method, route.replace("{id}", str(number)) + query, body, headers or {})
            try:
                response = connection.getresponse()
                answer = (response.status, response.read() * (response.status == 200))  # error pages have dates
            except ConnectionError:
                answer = (None, b"")
                connection.close()
            with self.lock:
                self.counts[f"{method} {route}"] += 1
                self.answers[route, *answer] += 1
            time.sleep(pause)
        connection.close()

    def together(self, *tasks):
        with ThreadPoolExecutor(len(tasks)) as pool:
            for done in [pool.submit(task) for task in tasks]:
                done.result()

    def beside(self, task, route, clients=2):
        """Keeps asking for a route for as long as the task takes."""
        is_done = threading.Event()

        def keep_asking():
            self.ask(route, itertools.takewhile(lambda _: not is_done.is_set(), itertools.count()))

        def do_task():
            try:
                task()
            finally:
                is_done.set()

        self.together(*[keep_asking] * clients, do_task)

    def reset(self):
        """A span ends a moment after its client has the answer."""
        time.sleep(0.3)
        self.counts.clear()
        self.answers.clear()


@contextlib.contextmanager
def serving(words, **options):
    with running(words, **options) as jvm:
        threading.Thread(
            target=jvm.process.stderr.read, daemon=True
        ).start()  # a server logs each planted failure
        yield Client(jvm)


def routes_in(path, *options):
    return {each["name"]: each for each in jplumb_json("slow", "-n0", *options, path)["requests"]}


def counts_of(routes):
    return {name: route["count"] for name, route in routes.items()}


def first_cause(route):
    """Its activity and its method, without the package."""
    cause = route["causes"][0]
    return cause["activity"], ".".join(cause["method"].split(".")[-2:])
