"""Prints figures beside their targets, as the Markdown tables of docs/performance.md."""

from dataclasses import dataclass, field
from pathlib import Path


def amount(value: float, unit: str = "") -> str:
    """With three digits, or all of a larger number's."""
    number = f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:.3g}"
    return f"{number}{unit}" if unit in ("", "%", "×") else f"{number} {unit}"


@dataclass
class Results:
    part: str = ""
    missed: int = 0
    columns: list[str] = field(default_factory=list)
    rows: list[str] = field(default_factory=list)

    def row(self, cells: dict[str, str]) -> None:
        """Starts a new table if the columns are not those of the row before."""
        if list(cells) != self.columns:
            self.columns = list(cells)
            print(f"\n| {' | '.join(cells)} |\n|{'---|' * len(cells)}")
        self.rows.append(f"| {' | '.join(cells.values())} |")
        print(self.rows[-1], flush=True)

    def renew(self, document: Path) -> None:
        """Puts each row in the place of the one that has the same first cell and as many others."""

        def key(row: str) -> tuple[str, int]:
            return row.split(" | ")[0], row.count("|")

        measured = {key(row): row for row in self.rows}
        lines = [measured.pop(key(line), line) for line in document.read_text().splitlines()]
        document.write_text("\n".join(lines) + "\n")
        for row in measured.values():
            print(f"{document.name} has no row for: {row}")

    def judge(self, text: str, is_met: bool) -> str:
        self.missed += not is_met
        return text if is_met else f"**{text}, missed**"

    def at_most(self, value: float, unit: str, limit: float) -> str:
        return self.judge(amount(value, unit), value <= limit)

    def add(self, name: str, value: float, unit: str, at_most: float | None = None, note: str = "") -> None:
        measured = amount(value, unit) if at_most is None else self.at_most(value, unit, at_most)
        target = "" if at_most is None else amount(at_most, unit)
        cells = {"Figure": name, "Part": f"`{self.part}`", "Measured": measured, "At most": target, "Notes": note}
        self.row(cells)


def require(condition: object, complaint: str) -> None:
    """A figure means nothing if the answer was wrong."""
    if not condition:
        raise SystemExit(f"wrong answer: {complaint}")


def percentile(values: list[float], share: float) -> float:
    return sorted(values)[min(len(values) - 1, int(share * len(values)))]
