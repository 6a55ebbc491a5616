"""The results, as Markdown."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from race.tracks import OURS, TITLES


@dataclass
class Row:
    problem: str
    size: int
    limit: float
    seconds: dict[str, float]

    def ratio(self, ours: str = "flopwise") -> float:
        theirs = (seconds for name, seconds in self.seconds.items() if name not in OURS)
        return min(theirs, default=self.seconds[ours]) / self.seconds[ours]


@dataclass
class Cost:
    """The first call at the smallest size, and the peak at the largest."""

    first_seconds: float
    peak_bytes: int

    def __str__(self) -> str:
        peak = f"{self.peak_bytes >> 20:,}" if self.peak_bytes else "unknown"
        return f"{1e3 * self.first_seconds:,.0f} / {peak}"


def figure(value: float) -> str:
    """To three digits."""
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 99.95 else f"{value:#.3g}"


def mean_and_worst(ratios: Sequence[float]) -> list[str]:
    return [figure(statistics.geometric_mean(ratios)), figure(min(ratios))]


def line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def header(*cells: str) -> str:
    return line(cells) + "\n|" + "---|" * len(cells)


def times_header(entrants: list[str]) -> str:
    return header("Problem", "Size", "Unit", *(TITLES[name] for name in entrants), "Limit", "Ratio")


def times(row: Row, entrants: list[str]) -> str:
    scale, unit = (1e6, "µs") if min(row.seconds.values()) < 1e-3 else (1e3, "ms")
    is_power = row.size > 1 << 14 and row.size.bit_count() == 1
    size = f"2^{row.size.bit_length() - 1}" if is_power else f"{row.size:,}"
    cells = [figure(scale * row.seconds[name]) if name in row.seconds else "" for name in entrants]
    return line([row.problem, size, unit, *cells, figure(scale * row.limit), f"{row.ratio():.2f}"])


def summary(rows: list[Row], versions: dict[str, str]) -> str:
    lines = ["", header("Peer", "Version", "Rows", "flopwise's speed, geometric mean", "At worst")]
    for peer in (name for name in versions if name not in OURS):
        if ratios := [r.seconds[peer] / r.seconds["flopwise"] for r in rows if peer in r.seconds]:
            figures = mean_and_worst(ratios)
            lines.append(line([TITLES[peer], versions[peer], str(len(ratios)), *figures]))
    figures = mean_and_worst([row.ratio() for row in rows])
    return "\n".join([*lines, line(["The best in each row", "", str(len(rows)), *figures])])


def costs(by_problem: dict[str, dict[str, Cost]], entrants: list[str]) -> str:
    lines = ["", header("First call in ms / peak in MiB", *(TITLES[name] for name in entrants))]
    for problem, by_entrant in by_problem.items():
        lines.append(line([problem, *(str(by_entrant.get(name, "")) for name in entrants)]))
    return "\n".join(lines)
