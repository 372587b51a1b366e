"""How large the HTML report is, and how long Chromium takes to open it and to draw it again."""

import os
import random
import statistics
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from harness import chromium, java, jplumb, running, usual_jdk
from planted import keep_busy, shop
from scaling import timed

MINUTE = 60
MOST_MEGABYTES, SLOWEST_OPENING, SLOWEST_REDRAW = 20, 2000, 50

Changes = dict[str, object]

# Reading a pixel makes the browser finish each canvas. The tables and the tabs' totals come after the paint.
TIME_A_CHANGE = """async (changes) => {
    await new Promise((done) => setTimeout(done, 200));
    const [later, { run }] = [[], Deferred.prototype];
    Deferred.prototype.run = (work) => later.push(work);
    const start = performance.now();
    app.change(changes);
    for (const canvas of document.querySelectorAll("canvas")) {
        if (canvas.checkVisibility() && canvas.width && canvas.height) {
            canvas.getContext("2d").getImageData(0, 0, 1, 1);
        }
    }
    const drawn = performance.now();
    later.forEach((work) => work());
    Deferred.prototype.run = run;
    return [drawn - start, performance.now() - drawn];
}"""

HEAVIEST_PATH = """(levels) => {
    let branch = app.flame.scene.tree.root;
    for (let children; branch.level < levels && (children = app.flame.scene.tree.childrenOf(branch)).length; ) {
        branch = children.reduce((a, b) => (a.weight > b.weight ? a : b));
    }
    return Tree.pathTo(branch).map((name) => name.toString(36)).join(".");
}"""

TIME_OF_FIRST_PAINT = """new Promise((done) =>
    requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"""

CONTENTS = """() => ({
    samples: Object.fromEntries(seriesOf(app.model).map(({ kind }, tab) =>
        [kind, app.model.buckets[0][tab].samples])),
    thinning: Math.max(...seriesOf(app.model).map(({ thinning = 1 }) => thinning)),
    stacks: app.model.stackDepth.length,
    frames: app.model.frames.length,
    end: app.model.page.profiles[0].end,
    routes: app.model.requests.groups.map(({ name }) => name),
    requests: app.model.requests.groups.reduce((sum, { count }) => sum + count, 0),
})"""


def large_recording(folder: Path) -> Path:
    """A million real samples, with their times and threads."""
    path = folder / "large.jfr"
    with running(
        java(usual_jdk(), "ManyStacks", 60 * MINUTE, 800, 1, agent=f"start,interval=100us,file={path}")
    ) as jvm:
        while jvm.status()["samples"] < 1_000_000:
            time.sleep(2)
        jplumb("stop", jvm.pid)
    return path


def wide_stacks(folder: Path) -> Path:
    """100,000 distinct stacks, 20 to 80 frames deep, that branch as a real program's do."""
    chance = random.Random(1)
    stacks = [["main"]]
    while len(stacks) < 100_000:
        stem = chance.choice(stacks)
        stem = stem[: chance.randint(max(len(stem) - 25, 1), len(stem))][:79]
        depth = chance.randint(max(len(stem) + 1, 20), 80)
        stacks.append(
            stem
            + [
                f"com/example/Class{chance.randrange(2000)}.method{chance.randrange(10)}"
                for _ in range(depth - len(stem))
            ]
        )
    path = folder / "wide.collapsed"
    path.write_text("".join(f"{';'.join(stack)} 10\n" for stack in stacks))
    return path


def busy_service(folder: Path, minutes: float) -> Path:
    path = folder / "service.jfr"
    with shop(usual_jdk()) as client:
        keep_busy(client, 10)
        jplumb("start", "--all", "--requests", "-f", path, client.jvm.pid)
        keep_busy(client, minutes * MINUTE)
        jplumb("stop", client.jvm.pid)
    return path


def rounds_in_graph(window: Page) -> dict[str, list[Changes]]:
    return {
        "zoom": [{"zoom": window.evaluate(HEAVIEST_PATH, levels)} for levels in (3, 0, 6, 0, 12, 0)],
        "search": [{"search": text} for text in ("m", "me", "m4", "run", "")],
        "invert": [{"inverted": turn % 2 == 0} for turn in range(6)],
    }


def rounds_in_time(end: int, routes: list[str]) -> dict[str, list[Changes]]:
    """No change repeats the one before it, so none is spared its work. Each round ends with no filter."""
    whole: Changes = {"from": 0, "to": float("inf"), "baseFrom": 0, "baseTo": 0}
    starts = [end * tenth // 10 for tenth in range(5)]
    halves: list[Changes] = [{"from": start, "to": start + end // 2} for start in starts]
    cells: list[Changes] = [{"from": start, "to": start + 20} for start in starts]
    zooms: list[Changes] = [{"viewFrom": 0, "viewTo": end // part} for part in (2, 4, 16, 64, 1)]
    rounds: dict[str, list[Changes]] = {
        "choose half the time": [*halves, whole],
        "compare two ranges": [*({**half, "baseFrom": 0, "baseTo": end // 3} for half in halves), whole],
        "heat map: show, zoom": [{"timeView": "heat"}, *zooms],
        "heat map: choose 20 ms": [*cells, whole],
        "lanes: show, zoom": [{"timeView": "lanes"}, *zooms, {"timeView": "chart"}],
    }
    if routes:
        rounds["choose a route"] = [{"route": name} for name in [*routes[:5], ""]]
        rounds["choose a request"] = [{"request": index} for index in (0, 11, 22, 33, 44, -1)]
    return rounds


def time_round(window: Page, name: str, changes: list[Changes]) -> float:
    """Each change counts with the median of three passes. Returns the slowest."""
    passes = [[window.evaluate(TIME_A_CHANGE, change) for change in changes] for _ in range(3)]
    drawn, later = (
        [statistics.median(each[part] for each in times) for times in zip(*passes, strict=True)]
        for part in range(2)
    )
    first = max(times[0] for times in passes[0])
    print(
        f"  | {name} | {statistics.median(drawn):.0f} | {max(drawn):.0f} | {first:.0f} | {max(later):.0f} |",
        flush=True,
    )
    return float(max(drawn))


def time_report(source: Path, folder: Path) -> tuple[float, float, float]:
    """Returns the page's megabytes, and the milliseconds to open it and for its slowest redraw."""
    path = folder / f"{source.stem}.html"
    seconds = timed(lambda: jplumb("convert", source, path))
    with sync_playwright() as playwright:
        window = playwright.chromium.launch(executable_path=chromium()).new_page(
            viewport={"width": 1400, "height": 950}
        )
        openings = []
        for _ in range(5):
            window.goto("about:blank")
            window.goto(path.as_uri())
            openings.append(window.evaluate(TIME_OF_FIRST_PAINT))
        held = window.evaluate(CONTENTS)
        megabytes, opening = path.stat().st_size / 2**20, statistics.median(openings)
        print(f"{source.name}: {source.stat().st_size >> 20} MB, converted in {seconds:.1f} s")
        if held["requests"]:
            print(f"  {held['end'] / 1000 / MINUTE:.1f} minutes, {held['requests']:,} requests")
        print(f"  {held['stacks']:,} stacks, {held['frames']:,} frames")
        print(f"  samples: {held['samples']}; times are kept for 1 in {held['thinning']}")
        print(f"  the page has {megabytes:.1f} MB, and opens in {opening:.0f} ms")
        print("  | Redraw, ms | Median | Slowest | Slowest at first | Tables afterwards |")
        tabs = [{"view": "stacks", "tab": tab} for tab in range(len(held["samples"]))]
        views: list[Changes] = [{"view": "requests"}, {"view": "overview"}] if held["routes"] else []
        redraws = [time_round(window, "change the tab", [*views, *tabs])] if len(tabs) > 1 else []
        for tab, kind in enumerate(held["samples"]):
            if kind in ("cpu", "wall"):
                window.evaluate(TIME_A_CHANGE, {"view": "stacks", "tab": tab, "route": ""})
                rounds = rounds_in_graph(window) | (
                    rounds_in_time(held["end"], held["routes"]) if held["end"] > 1 else {}
                )
                redraws += [time_round(window, f"{kind}: {name}", changes) for name, changes in rounds.items()]
    return megabytes, opening, max(redraws)


def report(folder: Path) -> None:
    """Pages of a million samples: one with very many stacks, and one of a recording."""
    time_report(wide_stacks(folder), folder)
    time_report(large_recording(folder), folder)


def page(folder: Path) -> None:
    """An hour of --all --requests on the Spring Boot service. PAGE_MINUTES or PAGE_RECORDING changes that."""
    given = os.environ.get("PAGE_RECORDING")
    source = Path(given) if given else busy_service(folder, float(os.environ.get("PAGE_MINUTES", "60")))
    figures = time_report(source, folder)
    names, limits = (
        ("size, MB", "opening, ms", "slowest redraw, ms"),
        (MOST_MEGABYTES, SLOWEST_OPENING, SLOWEST_REDRAW),
    )
    for name, figure, limit in zip(names, figures, limits, strict=True):
        print(f"{name}: {figure:.1f}, {'under' if figure < limit else 'NOT under'} {limit}")
