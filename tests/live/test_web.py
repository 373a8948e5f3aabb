"""The web view of `watch`: what its server answers, and what a browser shows as the logs grow."""

import http.client
import re
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import hubruns
from hubruns.core.errors import UsageError
from hubruns.live import web, web_site
from tests.logs import EVENTS, REWARD, event_file, files_of, run_files, save
from tests.website.reading import ODD, cells, chart, labels, tooltip

OTHERS = ("Losses/Value Loss", "Policy/Entropy", "Environment/Lesson Number/size", "Game/Hits")


def show(view, run, state):
    view.site.update(replace(run, state=state))


def trained(folder, windows, offset=0, more=()):
    """A run without a status file, as while it trains. Window i has the reward i + offset, and i / 4 else."""
    points = [
        point
        for i in range(1, windows + 1)
        for point in (
            (1000 * i, REWARD, [i + offset - 1.0, i + offset + 1.0] * 20),
            *((1000 * i, tag, i / 4) for tag in OTHERS),
        )
    ]
    events = event_file([*points, *more], start=1_700_000_000 + offset)
    (run,) = hubruns.load(save(folder, {EVENTS: events}))
    return run


def ask(view, path, host=None, method="GET"):
    connection = http.client.HTTPConnection(*view.server_address)
    try:
        connection.request(method, path, headers={} if host is None else {"Host": host})
        answer = connection.getresponse()
        return answer.status, answer.read().decode(), answer.headers
    finally:
        connection.close()


def shard_paths(view):
    return re.findall(r'"(data/runs-[^"]+)"', ask(view, "/data/index.js")[1])


@pytest.fixture
def view(monkeypatch):
    monkeypatch.setattr(web, "_LAST_LOOK_SECONDS", 0)
    with web.serve(0) as serving:
        yield serving


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1200, "height": 700}) as context:
        page, errors = context.new_page(), []
        page.set_default_timeout(15_000)
        page.on("pageerror", lambda error: errors.append(error.message))
        yield page
    assert errors == []


def last_values(page, title):
    figure = chart(page, title)
    figure.locator(".plot").press("End")
    return tooltip(figure)


def test_it_listens_on_loopback_and_refuses_other_host_names(view):
    address = urlsplit(view.url)
    assert view.socket.getsockname() == ("127.0.0.1", address.port)
    for host in (address.netloc, "LOCALHOST:9999", "localhost"):
        assert ask(view, "/", host)[0] == 200
    for host in ("example.test", f"127.0.0.1.example.test:{address.port}", "localhost.example.test", ""):
        assert {ask(view, path, host)[0] for path in ("/", "/data/index.js", "/version")} == {403}
    assert ask(view, "/data/index.js")[2]["Cross-Origin-Resource-Policy"] == "same-origin"


def test_it_serves_nothing_but_its_pages(view, tmp_path, monkeypatch):
    show(view, trained(tmp_path / "run", 3), "running")
    monkeypatch.chdir(tmp_path)
    (shard,) = shard_paths(view)
    status, content, _ = ask(view, f"/{shard}")
    assert status == 200 and "Game/Hits" in content and str(tmp_path) not in content
    files = (f"/run/{EVENTS}", f"{tmp_path}/run/{EVENTS}", f"/data/../run/{EVENTS}", "/run/", "/assets/")
    for path in (*files, "/scripts/main.js", "/leaderboard.csv", "/data/runs-7-0.js", "/data/points-0-0.js"):
        assert ask(view, path)[0] == 404, path
    assert {ask(view, "/", method=method)[0] for method in ("POST", "PUT", "DELETE")} == {501}


def test_a_busy_port_is_an_error_if_it_was_asked_for_and_else_is_passed_over(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        with pytest.raises(UsageError, match=f"port {port}: another program is using it"), web.serve(port):
            pass
        monkeypatch.setattr(web, "DEFAULT_PORT", port)
        with web.serve() as view:
            assert view.server_address[1] != port and ask(view, "/version")[0] == 200


def test_only_a_changed_run_is_worked_on_and_only_when_a_browser_asks(view, tmp_path, monkeypatch):
    work = []

    def counted(function):
        return lambda run, *more: work.append(run.name) or function(run, *more)

    for name in ("summarize", "run_page"):
        monkeypatch.setattr(web_site, name, counted(getattr(web_site, name)))

    def load_all():
        paths = shard_paths(view)
        assert {ask(view, f"/{path}")[0] for path in paths} == {200}
        return paths

    show(view, trained(tmp_path / "a", 3), "running")
    show(view, trained(tmp_path / "b", 3, 1), "running")
    before, version = load_all(), ask(view, "/version")[1]
    work.clear()
    for windows in (4, 5):
        show(view, trained(tmp_path / "b", windows, 1), "running")
    assert ask(view, "/version")[1] != version and work == []
    after = load_all()
    assert work == ["b", "b"] and after[0] == before[0] and after[1] != before[1]


def test_a_run_whose_page_cannot_be_made_says_so_and_stops_no_other(view, tmp_path, monkeypatch):
    make = web_site.run_page
    monkeypatch.setattr(web_site, "run_page", lambda run, b: 1 / 0 if b and run.name == "a" else make(run, b))
    for offset, name in enumerate("ab"):
        show(view, trained(tmp_path / name, 3, offset), "running")
    broken, sound = (ask(view, f"/{path}")[1] for path in shard_paths(view))
    assert '"env":"Toy"' in broken and "unexpected ZeroDivisionError" in broken and "Game/Hits" in sound


def test_the_command_shows_a_log_as_it_grows_and_writes_nothing(page, tmp_path):
    start = int(time.time()) - 60
    points = [(1000 * i, REWARD, [i - 1.0, i + 1.0]) for i in range(1, 6)]
    early, whole = event_file(points[:3], start), event_file(points, start)
    name = f"results/run/Toy/events.out.tfevents.{start}.elsewhere.1.0"
    save(tmp_path, {name: early})
    command = [sys.executable, "-m", "hubruns", "watch", tmp_path / "results", "--web", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as watch:
        try:
            page.goto(re.search(r"http://\S+", watch.stdout.readline())[0])
            assert last_values(page, REWARD) == ("Steps: 3,000", {"run": "3.00"})
            with (tmp_path / name).open("ab") as log:
                log.write(whole[len(early) :])
            page.get_by_text("5k steps").wait_for()
            assert last_values(page, REWARD) == ("Steps: 5,000", {"run": "5.00"})
            expect(page.locator("#compared .badge:visible")).to_have_text(["running", "provisional"])
        finally:
            watch.kill()
    expect(page.locator("#gone")).to_be_visible()
    assert files_of(tmp_path / "results") == {name.removeprefix("results/"): whole}


def test_the_overlay_follows_runs_from_before_their_start_until_watch_has_gone(page, tmp_path):
    with ExitStack() as serving:
        view = serving.enter_context(web.serve(0))
        page.goto(view.url)
        expect(page.locator("main h2")).to_have_text("No run yet")
        show(view, trained(tmp_path / "first", 0), "running")
        expect(page.get_by_label("Not shown")).to_contain_text("It has no score yet.")
        show(view, trained(tmp_path / "first", 5), "running")
        assert last_values(page, REWARD) == ("Steps: 5,000", {"first": "5.00"})

        show(view, trained(tmp_path / "first", 8), "died")
        show(view, trained(tmp_path / ODD, 8, 100, [(8000, "Game/Odd", float("nan"))]), "running")
        expect(page.locator(".state")).to_have_text(["died", "running"])
        assert last_values(page, REWARD) == ("Steps: 8,000", {"first": "8.00", ODD: "108.00"})
        for tag in OTHERS:
            assert last_values(page, tag) == ("Steps: 8,000", {"first": "2.00", ODD: "2.00"})
        expect(page.locator("#compared tr", has_text=ODD).locator(".findings")).to_contain_text("Game/Odd")
        view.site.remove("first")
        expect(page.locator(".state")).to_have_text(["running"])
        expect(page.locator("#gone")).to_be_hidden()
        show(view, trained(tmp_path / ODD, 9, 100), "finished")
    expect(page.locator("#gone")).to_be_visible()
    expect(page.locator(".state")).to_have_text(["finished"])
    assert last_values(page, REWARD) == ("Steps: 9,000", {ODD: "109.00"})

    with web.serve(view.server_address[1]) as again:
        show(again, trained(tmp_path / "later", 2, 200), "stopped")
        expect(page.locator(".state")).to_have_text(["stopped"])
        expect(page.locator("#gone")).to_be_hidden()
        assert last_values(page, REWARD) == ("Steps: 2,000", {"later": "202.00"})


def test_an_update_keeps_the_zoom_scroll_selection_focus_and_open_table(view, page, tmp_path):
    show(view, trained(tmp_path / "run", 200), "running")
    page.goto(f"{view.url}#view=run&run=run&zoom=150000-260000")
    figure = chart(page, "Game/Hits")
    figure.locator("summary").click()
    figure.locator(".scrolling").evaluate("(box) => (box.scrollTop = 300)")
    figure.locator(".plot").press("Home")
    page.locator(".pairs dd").first.evaluate("(text) => getSelection().selectAllChildren(text)")

    def position():
        return (
            page.url,
            labels(figure, "x"),
            round(figure.bounding_box()["y"]),
            figure.locator(".scrolling").evaluate("(box) => box.scrollTop"),
            page.evaluate("getSelection().toString()"),
            tooltip(figure),
        )

    before = position()
    assert before[3:] == (300, "Toy", ("Steps: 150,000", {"run": "37.50"})) and page.evaluate("scrollY") > 500
    # The finding on this value makes the page longer above the chart.
    show(view, trained(tmp_path / "run", 300, more=[(300_000, "Zone/Odd", float("nan"))]), "running")
    expect(page.get_by_label("Findings")).to_contain_text("Zone/Odd")
    expect(figure.locator("tbody tr")).to_have_count(111)
    assert position() == before
    expect(figure.locator(".plot")).to_be_focused()
    assert cells(page, "Values of Game/Hits")[-1] == ["run", "260,000", "65.00"]
    page.get_by_label("Move right").click()
    expect(figure.locator("tbody tr").last).to_have_text("run300,00075.00")


def test_the_board_keeps_a_pick_when_ranks_change_and_the_overlay_prefers_running_runs(view, page, tmp_path):
    for i in range(10):
        show(view, trained(tmp_path / f"run{i}", 3, i), "finished" if i else "running")
    page.goto(view.url)
    expect(page.locator("#compared td a")).to_have_text(["run0", *(f"run{i}" for i in range(3, 10))])
    page.get_by_role("link", name="Board", exact=True).click()
    page.get_by_label("Compare run0").check()
    show(view, hubruns.load(save(tmp_path / "run0", run_files(50.0, episodes=40)))[0], "finished")
    expect(page.locator("#board .value strong").first).to_have_text("50.00")
    expect(page.locator("#board input:checked")).to_have_attribute("aria-label", "Compare run0")
    expect(page.get_by_label("Compare run0")).to_be_focused()
    page.get_by_role("link", name="Compare 1 run").click()
    expect(page.locator("#compared td a")).to_have_text(["run0"])
