"""What `requests` adds to a request, beyond the sampling that it implies."""

import socket
import statistics
from pathlib import Path

from estimates import spell
from harness import LIBRARY, jplumb_json, usual_jdk
from peers import thread_times
from services import plain_server, serving

SERVERS = {"Tomcat": "tomcat", "Jetty 12": "jetty12", "Reactor Netty": "netty", "The JDK's server": "jdk"}
HEAP = ["-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch"]
SAMPLING = "event=cpu,wall=20ms,lock=1ms"
PAIRS, WARM_UP, TURNS = 6, 100, 40
TURN, BATCH = 4000, 50  # requests
REQUEST = (
    "GET /orders/{} HTTP/1.1\r\nHost: localhost\r\n"
    "traceparent: 00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01\r\n\r\n"
)
BATCH_OF_REQUESTS = "".join(REQUEST.format(1000 + number) for number in range(BATCH)).encode()


class Load:
    """Requests are pipelined, so that the server's wake-ups don't drown the figure."""

    def __init__(self, pid: int, port: int) -> None:
        self.pid, self.address = pid, ("127.0.0.1", port)
        self.connection = socket.create_connection(self.address)

    def send_batch(self) -> None:
        self.connection.sendall(BATCH_OF_REQUESTS)
        answers = b""
        while answers.count(b"\r\n\r\nok") < BATCH:
            more = self.connection.recv(1 << 20)
            assert more, answers
            answers += more
        if b"Connection: close" in answers:  # Tomcat, after 100 requests
            self.connection.close()
            self.connection = socket.create_connection(self.address)

    def microseconds(self, requests: int) -> float:
        """For each request, on the application's threads."""
        before = thread_times(self.pid)[0]
        for _ in range(requests // BATCH):
            self.send_batch()
        return (thread_times(self.pid)[0] - before) / requests / 1000


def measure_pair(folder: Path, server: str) -> tuple[float, float, float]:
    """Two JVMs take turns. With sampling alone; what `requests` adds; and what it adds to our own threads."""
    commands = [
        plain_server(usual_jdk(), server, *HEAP, f"-agentpath:{LIBRARY}=start,{kind},file={folder}/{name}.jfr")
        for kind, name in ((SAMPLING, "sampled"), ("requests", "requests"))
    ]
    with serving(commands[0], cwd=folder) as first, serving(commands[1], cwd=folder) as second:
        loads = [Load(client.jvm.pid, client.port) for client in (first, second)]
        for _ in range(WARM_UP):
            for load in loads:
                load.microseconds(TURN)
        before = [thread_times(load.pid)[1] for load in loads]
        turns = [[load.microseconds(TURN) for load in loads] for _ in range(TURNS)]
        ours = [thread_times(load.pid)[1] - earlier for load, earlier in zip(loads, before, strict=True)]
    return (
        statistics.median(plain for plain, _ in turns),
        statistics.median(probed - plain for plain, probed in turns),
        (ours[1] - ours[0]) / (TURNS * TURN) / 1000,
    )


def requests(folder: Path) -> None:
    """Microseconds of CPU time for a request, and what `requests` adds to the JVM's threads and to ours."""
    for name, server in SERVERS.items():
        columns = zip(*[measure_pair(folder, server) for _ in range(PAIRS)], strict=True)
        assert jplumb_json("info", folder / "sampled.jfr")["samples"]
        assert jplumb_json("info", folder / "requests.jfr")["span"]["lost_events"] == 0
        print(f"| {name} | {' | '.join(map(spell, columns))} |", flush=True)
