"""The bot's comments, word for word.

After changing one on purpose, run `UPDATE_SNAPSHOTS=1 pytest tests/snapshots` and read the diff of the `.md` files.
"""

import os
import re
from pathlib import Path

import pytest

from tests.bot.harness import hosted_bot
from tests.released.stored import json_in, project_files, tangled

EXPLORE = '\n    [explore.tune]\n    bench = "decode"\n    variants = [{ name = "fast", args = "--fast" }]\n'
KERNEL = {"kernels/decode.cu": "v2\n"}
_CHANGING = {
    r"http://127\.0\.0\.1:\d+": "https://github.example",
    r"/runs/\d+": "/runs/ID",
    r"pawl:result [0-9a-f]+": "pawl:result DIGEST",
}


@pytest.fixture
def bot(github, tmp_path, monkeypatch):
    monkeypatch.setenv("PAWL_DOCS_URL", "https://github.example/tools/pawl/blob/COMMIT/docs")
    files = project_files("server")
    files["pawl.toml"] = files["pawl.toml"].replace('"true"', '"true {args}"') + EXPLORE
    with hosted_bot(github, "server", tmp_path / "mirrors", files) as bot:
        yield bot


@pytest.fixture
def snapshots(bot):
    """Collects comments by name. `compare` comes last, so that one test shows all that differ."""
    return Snapshots(bot)


class Snapshots:
    def __init__(self, bot):
        self.bot = bot
        self.texts = {}

    def take(self, name, pull, comment="record"):
        text = self.bot.text(pull, comment)
        assert text, f"no comment for {name}"
        commits = {run.request["head"]: "OLD_HEAD" for run in self.bot.repo.dispatches}
        for commit, word in (commits | {pull.head: "HEAD", pull.base: "BASE"}).items():
            text = re.sub(rf"\b{commit[:7]}[0-9a-f]*", word, text)
        for pattern, fixed in _CHANGING.items():
            text = re.sub(pattern, fixed, text)
        self.texts[Path(__file__).with_name(f"{name}.md")] = text.rstrip("\n") + "\n"

    def compare(self):
        if os.environ.get("UPDATE_SNAPSHOTS"):
            for path, text in self.texts.items():
                path.write_text(text)
        written = "".join(f"{path.name}\n{text}" for path, text in self.texts.items())
        expected = "".join(f"{path.name}\n{path.read_text()}" for path in self.texts)
        assert written == expected, __doc__


def finish(bot, result):
    run = bot.repo.dispatches[-1]
    run.complete(result | {"commits": {side: run.request[side] for side in ("base", "head")}})
    bot.settle()


def test_the_gate_and_review(bot, snapshots):
    pull = bot.open({"app.py": tangled(4)}, body="Adds `fee_table()` to `app.py`. The diff is +90/-1 lines.")
    snapshots.take("verdict-fail", pull)
    pull.edit(body="Routes more cases.")
    bot.label(pull, "baseline-raise")
    snapshots.take("verdict-waived", pull)
    pull.unlabel("baseline-raise")
    bot.push(pull, {"app.py": tangled(2)})
    snapshots.take("verdict-pass", pull)
    bot.repo.push("main", {"pawl.toml": "[gaet]\n"})
    pull = bot.open(KERNEL)
    snapshots.take("verdict-error", pull)
    snapshots.compare()


def test_the_life_of_a_run(bot, snapshots):
    pull, second = bot.open(KERNEL), bot.open({"kernels/prefill.cu": "v1\n"})
    bot.label(pull, "run-bench")
    snapshots.take("run-queued", pull, "bench")
    bot.label(second, "run-bench")
    snapshots.take("run-waiting", second, "bench")
    bot.repo.dispatches[0].start()
    bot.settle()
    snapshots.take("run-under-way", pull, "bench")
    result = json_in("record/signed-result.json")
    finish(bot, result)
    snapshots.take("run-bench", pull, "bench")
    bot.push(pull, {"kernels/decode.cu": "v3\n"})
    snapshots.take("run-stale", pull, "bench")
    bot.repo.dispatches[1].start()
    bot.repo.dispatches[1].finish("failure")
    bot.settle()
    snapshots.take("run-died", second, "bench")
    bot.say(second, "/pawl retry")
    finish(bot, json_in("results/bench.json"))
    snapshots.take("run-bench-crashed", second, "bench")
    snapshots.compare()


def test_the_results_of_other_runs(bot, snapshots):
    pull = bot.open(KERNEL | {"app.py": tangled(2)})
    for kind in ("explore", "difftest"):
        bot.label(pull, f"run-{kind}")
        finish(bot, json_in(f"results/{kind}.json"))
        snapshots.take(f"run-{kind}", pull, kind)
    snapshots.compare()
