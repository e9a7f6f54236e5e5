"""The arithmetic of marks. A ratio is head / mark, and a change is that less one."""

from collections.abc import Iterable, Mapping, Sequence

from pawlbot.results.history import MetricFigure, Regression


def times(*factors: Mapping[str, float]) -> dict[str, float]:
    """The product of ratios, by metric."""
    product: dict[str, float] = {}
    for name, ratio in (item for each in factors for item in each.items()):
        product[name] = product.get(name, 1) * ratio
    return {name: rounded for name, ratio in product.items() if (rounded := float(f"{ratio:.12g}")) != 1}


def as_ratios(changes: Iterable[tuple[str, float | None]]) -> dict[str, float]:
    """A change from zero, to zero or across it has no ratio."""
    return times({name: 1 + change for name, change in changes if change is not None and change > -1})


def inverse(ratios: Mapping[str, float]) -> dict[str, float]:
    return times({name: 1 / ratio for name, ratio in ratios.items()})


def cost_of(regressions: Iterable[Regression]) -> dict[str, float]:
    """What these regressions come to together."""
    return times(*(as_ratios((metric.name, metric.change) for metric in each.metrics) for each in regressions))


def loss(metric: MetricFigure, change: float | None) -> float:
    """A change in this metric, positive if it is for the worse."""
    if change is None or metric.better is None or metric.guard:
        return abs(change or 0)
    return change if (metric.better == "lower") == ((metric.value or 0) >= 0) else -change


def proven(metric: MetricFigure) -> float:
    """The least that the metric has changed: the end of its interval that is nearer to zero."""
    low, high = metric.interval or (0, 0)
    return max(low, min(high, 0))


def owed(metrics: Iterable[MetricFigure], regressions: Sequence[Regression] = ()) -> dict[str, float]:
    """The ratios that make the commit with these figures a mark, and forgive it neither creep nor a regression."""
    slower = [each for each in metrics if not each.guard and loss(each, proven(each)) > 0]
    creep = as_ratios((each.name, proven(each)) for each in slower)
    cost = cost_of(regressions)
    latest = as_ratios((each.name, each.change) for each in slower if each.verdict == "worse" and each.name in cost)
    return inverse(creep | cost | latest)
