"""Loads that set off the planted faults of the Spring Boot service."""

import contextlib
import itertools
import time

from services import remote_service, serving, shop_jar, spring_settings


@contextlib.contextmanager
def shop(jdk, *flags):
    with remote_service() as remote:
        words = [jdk / "bin/java", "-XX:+UseParallelGC", "-Xms1g", *flags, "-jar", shop_jar("tomcat")]
        with serving([*words, *spring_settings(remote)]) as client:
            yield client


def plant_faults(client, count):
    """Those that make a few requests slow. One after another, as a pause or a lack of cores would be every
    route's first cause."""
    numbers = range(count)
    client.ask("/orders/{id}", numbers)
    client.ask("/search/{id}", numbers)
    client.ask("/quote/{id}", numbers)
    client.ask("/tax/{id}", numbers)

    def export():
        client.ask("/export", range(count // 50), pause=0.1)

    client.together(export, export, lambda: client.ask("/stock/{id}", numbers, pause=0.002))
    client.beside(lambda: client.ask("/report/{id}", numbers, pause=0.002), "/cart/{id}")
    client.beside(lambda: client.ask("/verify/{id}", numbers, pause=0.002), "/wishes/{id}")
    client.beside(lambda: client.ask("/batch", range(2), pause=1.2), "/price/{id}", clients=1)


def plant_constant_faults(client, count):
    """Those that every request has, but for the leaks."""
    client.ask("/coupon/{id}", range(count))
    client.together(*[lambda: client.ask("/rates/{id}", range(count // 8))] * 4)


def leak(client, is_done):
    """The heap grows by 5 MB a second, and native memory about as fast."""
    for number in itertools.takewhile(lambda _: not is_done(), itertools.count()):
        client.ask("/visit/{id}", [number])
        client.ask("/archive/{id}", [number], pause=0.05)


def keep_busy(client, seconds):
    """Several hundred requests a second, with each fault now and then, but for the leaks."""
    end = time.monotonic() + seconds

    def asking(route, pause):
        numbers = itertools.takewhile(lambda _: time.monotonic() < end, itertools.count())
        return lambda: client.ask(route, numbers, pause=pause)

    pauses = {"stock": 0.01, "cart": 0.005, "wishes": 0.005, "ping": 0.005, "orders": 0.2, "search": 0.2}
    pauses |= {"quote": 0.05, "tax": 0.05, "rates": 0.05, "coupon": 0.5, "price": 0.5, "report": 1, "verify": 1}
    routes = [asking(f"/{name}/{{id}}", pause) for name, pause in pauses.items()]
    client.together(*routes, asking("/rates/{id}", 0.07), asking("/export", 4), asking("/export", 5))
