"""The project whose default branch the demo watches."""

from pawlbot.admin.workflows import workflow_files

_LOOKUP = """
    PRICES = {f"item-{number}": number for number in range(4)}


    def price(item):
        return PRICES[item]
    """
_SCANNING_LOOKUP = _LOOKUP.replace("PRICES[item]", "[PRICES[key] for key in PRICES if key == item.lower()][0]")
_FIXED_LOOKUP = _LOOKUP.replace("PRICES[item]", "PRICES[item if item in PRICES else item.lower()]")
# A count has no noise, so that the whole story takes few runs.
_COUNTING = """
    import cProfile, json, os

    from lookup import PRICES, price

    with cProfile.Profile() as profile:
        for item in PRICES:
            price(item)
    with open(os.environ["PAWL_OUT"], "w") as out:
        json.dump({"calls": sum(entry.callcount for entry in profile.getstats())}, out)
    """
_WATCHING = """
    [bench.lookup]
    command = "python3 -S count.py"
    metrics.calls = { better = "lower" }

    [bot]
    history = { every = "1s" }
    """


def watched_project(github):
    project = github.create_repository("acme/catalogue", workflow_files("server") | {"lookup.py": _LOOKUP})
    project.push("main", {"count.py": _COUNTING, "pawl.toml": _WATCHING}, "Watch the lookup's speed")
    return project


def merge_three_changes(project):
    """Returns the pull request of the one that is slow."""
    project.push("main", {"stock.py": "STOCK = {}\n"}, "Keep the stock")
    pull = project.open_pull({"lookup.py": _SCANNING_LOOKUP}, title="Find an item in any case")
    pull.merge("squash")
    project.push("main", {"tax.py": "RATE = 0.2\n"}, "Add the tax rate")
    return pull


def fix_the_lookup(project):
    project.push("main", {"lookup.py": _FIXED_LOOKUP}, "Look the item up again")
