"""Offline boards and sites of 1,000 and 10,000 stored runs."""

import html
import json
import tempfile
from pathlib import Path

from benchmarks.community import fill_store
from benchmarks.measure import best_of, hubruns
from tests.browser import chromium

BOARD = ("leaderboard", "--env", "Toy", "--offline", "--store")
# The time from the start of the navigation to the first frame after the table is whole.
DRAWN = """() => new Promise((done) => {
  const check = () => document.querySelector("td") && document.readyState === "complete"
    ? requestAnimationFrame(() => setTimeout(() => done(performance.now() / 1000)))
    : setTimeout(check, 2);
  check();
})"""


def first_view(browser, path: Path) -> tuple[float, int]:
    page, loaded = browser.new_page(), []
    page.on("request", lambda request: loaded.append(request.url.removeprefix("file://").partition("?")[0]))
    page.goto(path.as_uri(), wait_until="commit")
    seconds = page.evaluate(DRAWN)
    page.close()
    return seconds, sum(Path(name).stat().st_size for name in loaded)


def plain_table(site: Path) -> Path:
    keys = ("rank", "rank_low", "rank_high", "name", "value", "low", "high", "steps", "revision")
    rows = json.loads((site / "leaderboard.json").read_text())["boards"][0]["rows"]
    body = "".join("<tr>" + "".join(f"<td>{html.escape(str(row[key]))}" for key in keys) for row in rows)
    (path := site.with_name("plain.html")).write_text(f"<!doctype html><table>{body}</table>")
    return path


def main():
    with tempfile.TemporaryDirectory() as scratch:
        boards, sites = [], []
        for count in (1_000, 10_000):
            store, site = fill_store(Path(scratch, f"store-{count}"), count), Path(scratch, f"site-{count}")
            afresh = hubruns(*BOARD, store, "--format", "csv")
            for form in ("table", "json", "csv"):
                board = best_of(3, lambda: hubruns(*BOARD, store, "--format", form))  # noqa: B023
                print(f"{count:,} runs, board as {form}: {board}")
            ratios = f"{afresh.seconds / board.seconds:.1f}x the time, {afresh.cpu / board.cpu:.1f}x the CPU"
            print(
                f"{count:,} runs, parsed afresh: {afresh}; {ratios}; same board: {afresh.stdout == board.stdout}"
            )
            boards.append(board)
            sites.append(hubruns(*BOARD, store, "--site", site))
            files = sum(path.is_file() for path in site.rglob("*"))
            print(
                f"{count:,} runs, site: {sites[-1]}; again: {hubruns(*BOARD, store, '--site', site)}; {files} files"
            )
        print(
            f"10,000 over 1,000: board {boards[1].seconds / boards[0].seconds:.1f}x, site {sites[1].seconds / sites[0].seconds:.1f}x"
        )
        with chromium() as browser:
            ours, loaded = min(first_view(browser, site / "index.html") for _ in range(3))
            peer, _ = min(first_view(browser, plain_table(site)) for _ in range(3))
        print(
            f"first view: {loaded / 1e6:.2f} MB, {ours:.2f} s; a plain table: {peer:.2f} s, {peer / ours:.1f}x"
        )


if __name__ == "__main__":
    main()
