"""`absent-name` and `wrong-number`: one change, under many descriptions."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawlbot.review.description.name_claims import name_claims
from pawlbot.review.description.number_claims import number_claims
from pawlbot.review.description.prose import read_sentences
from pawlbot.review.description.undeclared_effect import no_change_claim
from tests.support.repo import Repo
from tests.support.review import found, numbered_lines, review

BASE = {
    "shop/__init__.py": "",
    "shop/cart.py": """
        class Cart:
            def add_item(self, item):
                self.item = item


        def total_price(items):
            total = 0
            for item in items:
                if item.free:
                    continue
                if item.half:
                    total += 1
                total += item.price
            return total


        def legacy_total(items):
            return len(items)


        def old_rounding(value):
            return round(value, 2)
        """,
    "shop/tax.py": "def tax_rate():\n    return 0.2\n",
    "pawl.toml": '[rules]\napi-break = "off"\n',
    ".gitignore": "shop/build_info.py\n",
}
HEAD = {
    "shop/cart.py": """
        class Cart:
            def add_item(self, item):
                self.item = item


        def total_price(items):
            prices = map(float, items)
            return sum(prices)


        def legacy_total(items):
            return len(items)
        """,
    "shop/prices.py": "def price_of_item(item):\n    return item.price\n",
    "tests/test_cart.py": numbered_lines(60),
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("shop"))
    repo.change(BASE, HEAD)
    assert repo.git("diff", "--shortstat", "main") == "3 files changed, 64 insertions(+), 12 deletions(-)"
    return repo


@pytest.mark.parametrize(
    ("description", "name"),
    [
        ("Adds `price_of_items`.", "price_of_items"),
        ("Moves the loop into `_sum_prices()`.", "_sum_prices"),
        ("`compute_total` now skips free items.", "compute_total"),
        ("Updates `total_price`, `tax_rate` and `tax_band`.", "tax_band"),
        ("See `shop/pricing.py`.", "shop/pricing.py"),
        ("The rest is in shop/pricing.py.", "shop/pricing.py"),
        ("It relies on `shop.cart.discount_for`.", "shop.cart.discount_for"),
        ("It relies on `Cart.remove_item()`.", "Cart.remove_item"),
        ("Fixes `Cart.tax_rate`.", "Cart.tax_rate"),
        ("Covered by `tests/test_cart.py::test_free_items`.", "test_free_items"),
        ("Removes `legacy_total`.", "legacy_total"),
        ("- Removed the unused `legacy_total` helper from `shop/cart.py`", "legacy_total"),
        ("Adds `round_prices_()`.", "round_prices_"),
        ("Deletes `shop/tax.py`.", "shop/tax.py"),
        ("Adds `old_rounding`.", "old_rounding"),
        ("- 🗑️ Deleted `legacy_total`", "legacy_total"),
        ("### Removed\n- `old_rounding`\n- `legacy_total`", "legacy_total"),
        ("| File | Status |\n|---|---|\n| `shop/tax.py` | Deleted |", "shop/tax.py"),
        ("| Helper | Purpose |\n|---|---|\n| `sum_prices` | Sums |", "sum_prices"),
        ("- **New:** `PriceList` class", "PriceList"),
        ("Adds a PriceList class to cart.py.", "PriceList"),
        ("Adds sum_prices to the cart.", "sum_prices"),
        ("Adds the `SHOP_MODE` environment variable.", "SHOP_MODE"),
        ("- **`shop/cart.py`**: added `sum_prices()`", "sum_prices"),
        ("The loop was extracted into `sum_prices`.", "sum_prices"),
        ("See `src/ledger.py` for the logic.", "src/ledger.py"),
        ("Adds a `--dry-run` flag.", "--dry-run"),
        ("## What is gone\n\n- `old_rounding`\n- `_cart_cache`: nothing read it", "_cart_cache"),
        ("**What's gone**\n\n`old_rounding`, `Basket` and the loop.", "Basket"),
        ("Dead code removed: `old_rounding` and `legacy_total`", "legacy_total"),
        ("Updates `cart.py/basket.py`.", "basket.py"),
        (
            "<!-- auto-generated: notes -->\n\nAdds `ghost_a`.\n<!-- end of auto-generated -->\nAdds `ghost_b`.",
            "ghost_b",
        ),
        ("Adds `sum_prices`; a follow-up will add `cache_prices`.", "sum_prices"),
        ("## Follow-ups\n\nAdd `cache_prices`.\n\n## Changes\n\nAdd `sum_prices`.", "sum_prices"),
    ],
)
def test_a_false_name_blocks(shop, description, name):
    assert found(review(shop, description)) == [("absent-name", name, True)]


def test_what_was_added_is_not_looked_for_in_untouched_files(shop):
    added, updated = (review(shop, f"{verb} `tax_range`.")["findings"][0]["action"] for verb in ("Adds", "Updates"))
    assert ("`tax_rate`" in added, "`tax_rate`" in updated) == (False, True)


@pytest.mark.parametrize(
    ("description", "instead"),
    [
        ("+90/−30", "+64/−12"),
        ("Production: `+9 / -40`.", "+4/−12"),
        ("90 insertions(+), 30 deletions(-)", "+64/−12"),
        ("Net −52 lines.", "net +52 lines"),
        ("Touches 7 files.", "3 files"),
        ("## Files changed (7)", "3 files"),
        ("LOC delta: \u201190 🎉", "net +52 lines"),
        ("| Metric | Value |\n|---|---|\n| Lines added | 90 |", "64 lines added"),
        ("| File | + | − |\n|---|---|---|\n| `shop/cart.py` | 9 | 30 |", "+2/−12"),
        ("Removes 40 lines from cart.py.", "12 lines removed"),
        ("## LOC\n\n| File | Before | After |\n|---|---|---|\n| shop/cart.py | 50 | **12** (-38) |", "22 → 12 lines"),
        ("| Function | Complexity |\n|---|---|\n| `total_price` | **9 → 1** ✅ |", "complexity 4 → 1"),
        ("### `total_price`\n\n| | Before | After |\n|---|---|---|\n| Lines | 30 | 3 |", "9 → 3 lines"),
        ("`total_price` is now 3 lines, down from 30.", "9 → 3 lines"),
        ("`total_price` is now 21 lines shorter.", "net −6 lines"),
        *((f"total_price: complexity 9 {arrow} 1", "complexity 4 → 1") for arrow in ("->", "=>", "⇒", "➡️", "to")),
        ("Removes 45 lines of dead code.", "12 lines removed"),
        ("`total_price` is now 12 lines.", "3 lines"),
        ("`total_price` is now eight lines.", "3 lines"),
        ("`total_price` goes from twenty-five to three lines.", "9 → 3 lines"),
        ("`total_price` goes from 30 to 3 lines.", "9 → 3 lines"),
        ("`shop/cart.py` is 40 lines.", "12 lines"),
        ("`total_price`: complexity 9 → 1", "complexity 4 → 1"),
        ("Cyclomatic complexity drops from 9 to 1.", "complexity 4 → 1"),
        ("| Metric | Before | After |\n|---|---|---|\n| `total_price` complexity | 9 | 1 |", "complexity 4 → 1"),
    ],
)
def test_a_false_figure_blocks_and_the_true_one_is_offered(shop, description, instead):
    [finding] = review(shop, description)["findings"]
    assert (finding["rule"], finding["blocking"], finding["action"]) == ("wrong-number", True, f"Write “{instead}”.")


@pytest.mark.parametrize(
    "passages",
    [
        pytest.param(
            ["Adds `price_of_item` in `shop/prices.py`.", "Removes `old_rounding`.", "Updates `Cart.add_item()`.",
             "Removes the `legacy_total` call.", "Updates `prices.py` and `shop.tax`.", "Writes `shop/build_info.py`.",
             "Updates `cart.py/prices.py`.", "Updates shop/cart.py/tax.py.", "Updates `shop/cart.py/.pyi`."],
            id="true names",
        ),
        pytest.param(
            ["3 files changed, +64/−12, net +52 lines.", "Production code is +4/-12 (net -8 lines).", "Tests: +60/−0.",
             "`total_price` goes from 9 to 3 lines, complexity 4 → 1.", "`shop/cart.py`: +2 −12",
             "`total_price`: cognitive complexity 5 → 0", "Removes 3 lines of dead code.",
             "`total_price` is now three lines.", "`price_of_item` is one line.", "Adds two lines."],
            id="true figures",
        ),
        pytest.param(
            ["Uses `torch.nn.functional.scaled_dot_product_attention` and `functools.lru_cache`.", "Fixes `KeyError`.",
             "Works like `select_related` in Django.", "The bug is in `transformers/modeling_utils.py`.",
             "Run `pytest tests/test_other.py -k missing_name`.", "Add Node.js to the image.",
             "Upstream removed `get_adapter_state`.", "Use `cached_property` here."],
            id="third parties and commands",
        ),
        pytest.param(
            ["```\nAdds `ghost_one`. +1/-999\n```", "    Adds `ghost_two`.", "> Adds `ghost_three`. 99 files changed.",
             "<!--\nAdds `ghost_four`.\n\n+5/-500\n-->", "~~Adds `ghost_five`.~~", "- [ ] Add `ghost_six`",
             'The log said "cannot open shop/ghost.py".',
             'Traceback (most recent call last):\nFile shop/ghost.py, in x',
             "See https://example.com/shop/ghost.py for more."],
            id="quotations",
        ),
        pytest.param(
            ["A follow-up will add `ghost_one`.", "We could remove `legacy_total`.", "This does not add `ghost_two`.",
             "Next steps:\n- Add `ghost_three`\n- Remove `legacy_total`", "## Future work\n\nAdd `shop/ghost.py`."],
            id="plans",
        ),
        pytest.param(
            ["I thought about a new `shop/ghost.py`, but it is too small.", "Initially I added `ghost_one`.",
             "We decided against a new `shop/ghost.py`.", "It was tempting to remove `legacy_total`."],
            id="ideas that were dropped",
        ),
        pytest.param(
            ["About +90/−30.", "Net ~500 lines.", "Roughly 40 files changed.", "Removes over 300 lines.",
             "Noise is +5/-3 ms.",
             "`total_price` is about 40 lines.", "Parses 500 files in a second.", "Accuracy moved by +2/-1%."],
            id="rounded and other figures",
        ),
        pytest.param(
            ["- `shop/cart.py` (14 lines)", "The fix in `total_price` is 1 line.", "`total_price` is 6 lines shorter.",
             "The traceback is 20 lines shorter.", "The previous attempt was +900/-300.", "+3/-1 test cases",
             "Supersedes #47 (+400/−20).", "The receipt printed by `total_price` goes from 50 to 40 lines.",
             "Calling `total_price` takes the checkout from 50 to 40 lines.",
             "## Coverage\n\n| File | Before | After |\n|---|---|---|\n| `shop/cart.py` | 94 | 100 |"],
            id="figures of something else",
        ),
        pytest.param(
            ["Adds `OpenTelemetry` support.", "Fixes `OutOfMemoryError` in the cart.",
             "Improves compatibility with `DeepSpeedEngine`.", "## Test plan\n\n1. Create `shop/try_it.py`",
             "## Removed\n\n- `legacy_total`: its rounding", "Fixes a race with `PyDevDebugger`.",
             "Makes `gunicorn_paste` users happy.", "Avoids a deadlock in `ModuleLockManager`."],
            id="names of something else",
        ),
    ],
)  # fmt: skip
def test_what_is_true_or_no_claim_gets_no_finding(shop, passages):
    assert found(review(shop, "\n\n".join(passages))) == []


def test_the_nearest_name_and_the_line_are_given(shop):
    symbol, file = sorted(
        review(shop, "Title\n\nFirst.\nAdds `price_of_items`.\n\nEdits `shop/price.py`.")["findings"],
        key=lambda f: f["line"],
    )
    assert (symbol["path"], symbol["line"], file["line"]) == (None, 4, 6)
    assert "`price_of_item`" in symbol["action"]
    assert "`shop/prices.py`" in file["action"]


def test_a_doubtful_name_and_a_close_figure_are_notes(shop):
    assert found(review(shop, "Adds `_price_of_item`. +66/−12.")) == [
        ("absent-name", "_price_of_item", False),
        ("wrong-number", "+66/−12", False),
    ]


@pytest.mark.parametrize(
    ("description", "name"),
    [
        ("Adds `_of_item`.", "_of_item"),
        ("Adds `valu_59`.", "valu_59"),
        ("Adds `shop.price_of_item`.", "shop.price_of_item"),
        ("Updates `price_item()`.", "price_item"),
        ("The rest is done by `total_prices`.", "total_prices"),
        ("Adds `shop/item_prices.py`.", "shop/item_prices.py"),
        ("Covered by `tests/shop/test_cart.py`.", "tests/shop/test_cart.py"),
    ],
)
def test_a_loose_name_for_something_real_is_a_note(shop, description, name):
    assert found(review(shop, description)) == [("absent-name", name, False)]


def test_a_name_from_an_earlier_commit_of_the_branch_is_a_note(repo):
    repo.change({"app/a.py": ""}, {"app/draft.py": "def first_try(): ...\n"})
    repo.commit({"app/draft.py": None, "app/final.py": "def settle(): ...\n"})
    assert found(review(repo, "Adds `first_try`.\nAdds `app/draft.py`.\nAdds `never_there`.")) == [
        ("absent-name", "never_there", True),
        ("absent-name", "first_try", False),
        ("absent-name", "app/draft.py", False),
    ]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (
            "Updates core/_private/x.py and core/_private/__init__.py",
            ["core/_private/x.py", "core/_private/__init__.py"],
        ),
        ("Updates core/_private/x.py and core/lambda_/y.py", ["core/_private/x.py", "core/lambda_/y.py"]),
        ("Updates _core/x.py and lambda_.py", ["_core/x.py", "lambda_.py"]),
        ("Updates a/*_test.py and b/c*.py", []),
        ("Updates _core/x.py_ and **core/y.py**.", ["core/x.py", "core/y.py"]),
    ],
)
def test_marks_inside_a_path_are_not_emphasis(text, names):
    assert [claim.name for claim in name_claims(read_sentences(text))] == names


def test_a_count_of_some_files_is_fair_only_when_they_are_named(shop):
    assert found(review(shop, "2 files changed.")) == [("wrong-number", "2 files changed", False)]
    assert found(review(shop, "Production code: 2 files changed.")) == []


def test_a_figure_that_was_true_earlier_on_the_branch_is_a_note(repo):
    earlier = repo.change({"main.go": "package main\n"}, {"a.go": numbered_lines(7)})
    repo.commit({"b.go": numbered_lines(30, "other")})
    [finding] = review(repo, "+7/−0")["findings"]
    assert not finding["blocking"]
    assert earlier[:7] in finding["problem"]
    assert "+37/−0" in finding["action"]


def test_a_saved_description_reads_the_same_with_a_bom_and_crlf(shop):
    text = "# Größe 变更\n\nAdds `ghost_name`.\n\n+90/−30\n"
    assert (
        review(shop, ("\ufeff" + text.replace("\n", "\r\n")).encode())["findings"]
        == review(shop, text)["findings"]
        != []
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [("Adds".encode("utf-16"), "UTF-8"), ("é" * 900_000, "over the limit")],
    ids=["utf-16", "long"],
)
def test_a_bad_description_is_refused(shop, content, cause):
    outcome = shop.pawl("review", "--base", "main", "--description", "-", stdin=content)
    assert (outcome.status, cause in outcome.stderr) == (2, True)


def test_claims_past_the_limit_are_listed_as_skipped(shop):
    result = review(shop, "".join(f"Touches {number} files. " for number in range(1000, 1210)))
    assert len(result["findings"]) == 200
    assert [skip["name"] for skip in result["skipped"]] == ["api-break", "wrong-number"]


PIECES = ["`", "``", "Adds ", "removes ", "a_b", "x/y.py", "+1", "/-2", " lines", "net ", "complexity ",
          "→", '"', "\n", "\n\n", "|", "|---|", "- ", "> ", "<!--", "~~", "(", ".", " ", "::", "9",
          "->", "|Before|After|\n|-|-|\n", "|+|-|\n|-|-|\n", "## Removed\n", "🎉"]  # fmt: skip


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_text_can_be_read(text):
    sentences = read_sentences(text)
    assert all(len(sentence.text) == len(sentence.words) for sentence in sentences)
    assert all(
        1 <= claim.line <= text.count("\n") + 1 for claim in (*name_claims(sentences), *number_claims(sentences))
    )


@pytest.mark.parametrize(
    ("text", "claims"),
    [
        ("No observable change.", True),
        ("No functional or API changes intended", True),
        ("Pure refactor.", True),
        ("Zero logic changes, existing tests pass", True),
        ("This shouldn't change any behavior.", True),
        ("Tidies up; behaviour is unchanged.", True),
        ("No behaviour change for users.", True),
        ("No behavior change by default.", False),
        ("No functional change except the new flag.", False),
        ("This is not a pure refactor.", False),
        ("- [ ] No functional change", False),
        ("- Splits `run`\n- No behaviour change.", True),
        ("- Adds a mode\n- Moves the helpers. No behaviour change.", False),
        ("- Adds a mode\n- Moves the helpers (pure refactor)", False),
        ("- Adds a mode\n- Helpers\n  - No behaviour change", False),
        ("| File | Change |\n|---|---|\n| `a.py` | No behaviour change |", False),
        ("### 1. A mode\n\n### 2. Helpers\n\nNo behaviour change.", False),
        ("### 1. Helpers\n\n## Risk\n\nNo behaviour change.", True),
    ],
)
def test_claims_of_no_change(text, claims):
    assert bool(no_change_claim(read_sentences(text))) == claims
