"""Prints figures beside their targets."""

from dataclasses import dataclass, field


@dataclass
class Results:
    missed: list[str] = field(default_factory=list)

    def add(self, name: str, value: float, unit: str, at_most: float | None = None, note: str = "") -> None:
        is_missed = at_most is not None and value > at_most
        target = "" if at_most is None else f"{'MISSED' if is_missed else 'ok'} (at most {at_most:.4g})"
        print(f"{name:<68}{value:>9.4g} {unit:<4} {target:<24} {note}".rstrip(), flush=True)
        if is_missed:
            self.missed.append(name)


def require(condition: object, complaint: str) -> None:
    """A figure means nothing if the answer was wrong."""
    if not condition:
        raise SystemExit(f"wrong answer: {complaint}")


def percentile(values: list[float], share: float) -> float:
    return sorted(values)[min(len(values) - 1, int(share * len(values)))]
