"""Whether the desk stays quick with 10,000 open items and a transcript of 5,000 messages. It needs Chromium."""

import asyncio
import os
import shutil
import sys
import tempfile
from contextlib import ExitStack
from statistics import median
from time import perf_counter

from playwright.sync_api import sync_playwright

from benchmarks.serving import running
from flowkit import Runtime
from flowkit.demo import agent

SIZES = {"small": (100, 100), "large": (10_000, 5_000)}
"""Open items, and messages in the long conversation."""
ROUNDS = 7
KEY = "only-for-this-benchmark"


async def fill(store, items, messages):
    async with Runtime(agent, store=store) as runtime:
        await runtime.send("long", "I want a person")
        for number in range(1, messages // 2):
            await runtime.send("long", f"This is message {number}, about a kettle.")
        for start in range(1, items, 200):
            await asyncio.gather(
                *(runtime.send(f"c{n}", "I want a person") for n in range(start, min(start + 200, items)))
            )


def one_round(page, port, number):
    """Seconds for each thing that an operator waits for, until it is on the screen."""

    def timed(act, selector):
        start = perf_counter()
        act()
        page.evaluate(
            """selector => new Promise(done => {
                const look = () => document.querySelector(selector) ? requestAnimationFrame(done) : setTimeout(look, 2);
                look();
            })""",
            selector,
        )
        return perf_counter() - start

    def go(place):
        return lambda: page.evaluate("place => { location.hash = place }", place)

    page.goto("about:blank")
    times = {"Load the desk and its inbox": timed(lambda: page.goto(f"http://127.0.0.1:{port}/desk"), ".row")}
    times["Filter it"] = timed(
        lambda: page.get_by_label("Kind").select_option("approval"), ".list .empty:not(.loading)"
    )
    times["Open the long conversation"] = timed(go("inbox/long"), ".said")
    page.get_by_label("Your reply").fill(f"Reply {number}")
    times["See a reply in it"] = timed(lambda: page.keyboard.press("Enter"), " ~ ".join([".operator"] * (number + 1)))
    times["Search"] = timed(go("search"), "[aria-label=Search] .row")
    times["The overview"] = timed(go("overview"), ".figure")
    return times


def main():
    os.environ["FLOWKIT_STAFF_KEY"] = KEY
    with tempfile.TemporaryDirectory(dir=".") as folder, ExitStack() as stack:
        stores = {name: f"sqlite:///{folder}/{name}.db" for name in SIZES}
        for name, store in stores.items():
            asyncio.run(fill(store, *SIZES[name]))
        browser = stack.enter_context(sync_playwright()).chromium.launch(executable_path=shutil.which("chromium"))
        desks = []
        for store in stores.values():
            _, port = stack.enter_context(
                running("flowkit", "serve", "--app=flowkit.demo:agent", "--port=0", "--json", f"--store={store}")
            )
            page = browser.new_context().new_page()
            page.request.post(f"http://127.0.0.1:{port}/v1/session", headers={"authorization": f"Bearer {KEY}"})
            desks.append((page, port))
        rounds = [[one_round(*desk, number) for desk in desks] for number in range(ROUNDS + 1)][1:]
    print(f"{'ms':30}{'small':>8}{'large':>8}{'ratio':>8}")
    worst = 0
    for name in rounds[0][0]:
        small, large = (median(pair[side][name] for pair in rounds) * 1000 for side in (0, 1))
        print(f"{name:30}{small:8.0f}{large:8.0f}{large / small:8.2f}")
        worst = max(worst, large / small)
    return None if worst <= 2 else "Missed: at most twice as long with the large store."


if __name__ == "__main__":
    sys.exit(main())
