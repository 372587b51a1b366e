"""The report's graph: folding, focus, search, and the history of each."""

import random
from pathlib import Path

import pytest
from playwright.sync_api import expect

from harness import jplumb_json, wait_until
from report_page import LEVEL, chips, click_frame, cut_short, frame_at, methods, press, status, visit

SERVER = ";".join(["java/lang/Thread.run", *(f"org/server/Valve{n}.invoke" for n in range(53))])
QUERY = "org/orm/Session.find;org/orm/Loader.load;org/db/Statement.execute;org/db/Table.scan"
SERVICE = f"""{SERVER};com/shop/Routes.order;{QUERY} 50
{SERVER};com/shop/Routes.order;{"com/shop/Tree.walk;com/shop/Tree.visit;" * 20}java/util/HashMap.get 30
{SERVER};com/shop/Routes.price;com/shop/Tree.walk 19
{SERVER};com/shop/Routes.price;[unknown] 1
"""


@pytest.fixture
def service(show):
    Path("service").write_text(SERVICE)
    return show("convert", "--mine", "com.shop", "service")


def column(page, across, levels):
    return [frame_at(page, across, level).split("%")[0].rsplit(" ", 1)[0] for level in range(1, levels + 1)]


def test_frameworks_and_recursion_fold_and_open(service):
    page, server = service, "54 frames of org.server and the JDK, from Thread.run"
    assert column(page, 0.1, 5) == [
        server,
        "com.shop.Routes.order",
        "com.shop.Tree.walk",
        "com.shop.Tree.visit",
        "java.util.HashMap.get",
    ]
    assert "recursion is folded" in frame_at(page, 0.1, 3)
    innermost = ["2 frames of org.orm, from Session.find", "org.db.Statement.execute", "org.db.Table.scan"]
    assert column(page, 0.6, 5)[2:] == innermost
    click_frame(page, 0.6, 4)
    click_frame(page, 0.6, 3)
    assert column(page, 0.1, 5)[2:] == ["org.orm.Session.find", "org.orm.Loader.load", innermost[1]]
    expect(chips(page)).to_have_text(["1 opened run", "zoomed"])
    press(page, "u")
    assert page.evaluate("app.flame.scene.zoom.level") == 58
    expect(page.locator("#methods-title")).to_have_text("Methods in stacks through Statement.execute")
    page.click("#reset")
    press(page, "u", "i")
    assert column(page, 0.9, 5) == [*reversed(innermost), "com.shop.Routes.order", server]


def test_a_focus_shows_callers_and_callees(service):
    page = service
    frame_at(page, 0.1, 3)
    press(page, "f")
    expect(chips(page)).to_have_text(["focus on Tree.walk"])
    assert frame_at(page, 0.9, 0).startswith("com.shop.Tree.walk 49.0%")
    assert frame_at(page, 0.1, 1).startswith("com.shop.Tree.visit 30.0%")
    page.mouse.move(0, 0)
    page.focus("#callers-flame")
    press(page, "ArrowUp", "ArrowRight")
    assert status(page).startswith("com.shop.Routes.price 19.0%")
    expect(page.locator("#details .callers .name").first).to_have_text("com.shop.Routes.order")
    expect(methods(page).get_by_text("Table.scan")).to_have_count(0)
    page.go_back()
    expect(page.locator("#callers")).to_be_hidden()
    visit(page, page.url.split("#")[0] + "#focus=com.shop.Gone.away")
    expect(page.locator("#empty")).to_have_text("com.shop.Gone.away is in none of these stacks.")


def test_a_search_steps_through_its_matches_and_back_undoes_it(service):
    page = service
    press(page, "u", "/")
    page.keyboard.type("tree.walk ")
    expect(page.locator("#matches")).to_have_text("49.0% match")
    expect(page.locator("#match-number")).to_have_text("1 of 2 places")
    in_sight = "app.flame.boxes.some(({node}) => node === app.flame.cursor)"
    assert status(page).startswith("com.shop.Tree.walk 30.0%") and page.evaluate(in_sight)
    press(page, "Enter")
    assert status(page).startswith("com.shop.Tree.walk 19.0%") and page.evaluate(in_sight)
    page.click("#next")
    expect(page.locator("#match-number")).to_have_text("1 of 2 places")
    press(page, "N")
    expect(page.locator("#match-number")).to_have_text("2 of 2 places")
    page.go_back()
    expect(page.locator("#search")).to_have_value("")
    expect(page.locator("#unfolded")).to_have_attribute("aria-pressed", "true")
    press(page, "u")
    for query, result in [("[unknown]", "1.0% match"), ("Valve7", "100.0% match"), ("walk|scan", "No match")]:
        page.fill("#search", query)
        expect(page.locator("#matches")).to_have_text(result)
    page.click("#pattern")
    expect(page.locator("#matches")).to_have_text("99.0% match")
    page.fill("#search", "(")
    expect(page.locator("#matches")).to_have_text("Not a valid pattern")


@pytest.mark.long
def test_a_link_keeps_the_scroll_and_the_theme_is_no_step(service):
    page = service
    press(page, "u")
    page.locator("#scroller").evaluate(f"(scroller) => (scroller.scrollTop = {50 * LEVEL})")
    wait_until(lambda: "scroll=50" in page.evaluate("location.hash"), "the address to have the scroll")
    visit(page, page.url)
    assert frame_at(page, 0.1, 5).startswith("com.shop.Routes.order")
    click_frame(page, 0.1, 5)
    press(page, "h", "d")
    expect(chips(page)).to_have_text(["zoomed"])
    page.go_back()
    expect(chips(page)).to_have_count(0)
    assert frame_at(page, 0.9, 5).startswith("com.shop.Routes.price")
    visit(page, page.url)
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


@pytest.mark.long
def test_a_difference_leads_with_its_significant_methods(show):
    """The noisy ones change by more, but within their noise."""
    noisy = [f"main;com/shop/Noisy.method{n}" for n in range(30)]
    changed = "main;com/shop/billing/InvoiceFormatter.formatCurrency"
    Path("before").write_text("".join(f"{stack} 10000\n" for stack in noisy) + f"{changed} 4000\n")
    Path("after").write_text("".join(f"{stack} {10000 + 300 * (-1) ** n}\n" for n, stack in enumerate(noisy)))
    page = show("diff", "before", "after")
    page.set_viewport_size({"width": 1024, "height": 768})
    expect(page.get_by_role("tab")).to_have_count(1)
    expect(methods(page).first).to_have_text("com.shop.billing.InvoiceFormatter.formatCurrency")
    expect(page.locator("#methods tr", has_text="*")).to_have_count(1)
    coloured = """app.flame.boxes
        .map(({node}) => [app.model.names[node.name], app.flame.scene.palette(node)[0]])
        .filter(([, fill]) => fill !== "quiet")"""
    assert page.evaluate(coloured) == [["com.shop.billing.InvoiceFormatter.formatCurrency", "faster"]]
    assert cut_short(page) == []


# For each shape of tree, the weight that ends at each path. A folded run is its first name and a "+".
ALL_PATHS = """(shapes) => shapes.map((changes) => {
    app.change({ inverted: false, unfolded: false, focus: "", ...changes }, "none");
    const [tree, paths] = [app.flame.scene.tree, {}];
    const walk = (node, path) => {
        for (const child of tree.childrenOf(node)) {
            walk(child, [...path, app.model.names[child.name] + (child.isFolded ? "+" : "")]);
        }
        if (node.self) paths[path.join(";")] = node.self;
    };
    walk(tree.root, []);
    return paths;
})"""


def without_repeats(stack):
    kept = []
    for name in stack:
        cycle = kept[::-1].index(name) + 1 if name in kept else 0
        kept.append(name)
        if cycle and kept[-cycle:] == kept[-2 * cycle : -cycle]:
            del kept[-cycle:]
    return kept


def folded(stack):
    """For stacks that end in the application's code."""
    levels, run = [], []
    for name in without_repeats(stack):
        if name.startswith("com.shop"):
            levels, run = [*levels, *([run[0] + "+"] if len(run) > 1 else run), name], []
        else:
            run.append(name)
    return levels


@pytest.mark.long
def test_the_lazy_tree_agrees_with_a_plain_one(show):
    chance = random.Random(1)
    own, others = ["com.shop.A.a", "com.shop.B.b"], ["org.lib.C.c", "java.util.D.d"]
    stacks = [[*chance.choices(own + others, k=chance.randrange(10)), chance.choice(own)] for _ in range(2000)]
    Path("random").write_text("".join(f"{';'.join(stack)} 1\n" for stack in stacks))
    page = show("convert", "--mine", "com.shop", "random")

    def paths(transform):
        sums = {}
        for path in map(transform, stacks):
            if path is not None:
                sums[";".join(path)] = sums.get(";".join(path), 0) + 1
        return sums

    def callees(stack):
        return folded(stack)[folded(stack).index(own[0]) + 1 :] if own[0] in stack else None

    assert page.evaluate(ALL_PATHS, [{"unfolded": True}, {}, {"inverted": True}, {"focus": own[0]}]) == [
        paths(list),
        paths(folded),
        paths(lambda stack: folded(stack)[::-1]),
        paths(callees),
    ]
    table = """findHotMethods(app.model, app.flame.scene.tree.rows)
        .map(({name, self, total}) => [app.model.names[name], self, total])"""
    rows = jplumb_json("top", "-n0", "random")["methods"]
    assert sorted(page.evaluate(table)) == sorted(
        [r["name"], r["self_samples"], r["total_samples"]] for r in rows
    )
