"""One line of results."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    what: str
    unit: str
    ours: float
    baseline: float
    at_most: float = float("inf")  # bounds on the ratio
    at_least: float = 0

    def __str__(self) -> str:
        ratio = self.ours / self.baseline
        target = f"at least {self.at_least:g}" if self.at_least else f"at most {self.at_most:g}"
        met = "met" if self.at_least <= ratio <= self.at_most else "MISSED"
        figures = f"{self.ours:,.2f} against {self.baseline:,.2f} {self.unit}"
        return f"{self.what}: {figures}, ratio {ratio:.2f} ({target}: {met})"
