"""The report's plots, as images that need no other file."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib
from matplotlib.colors import TABLEAU_COLORS
from matplotlib.figure import Figure

Points = Sequence[Sequence[float]]
_STYLE: Any = {
    "text.parse_math": False,
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "quoth",
}
_MOST_LINES = 12


class Chart(NamedTuple):
    title: str
    address: str


def chart(
    title: str,
    axes: tuple[str, str],
    lines: Mapping[str, Points],
    *,
    style: str = "-",
    diagonal: bool = False,
) -> list[Chart]:
    """As many as the lines need to stay legible: none if there are none."""
    items = [(name, points) for name, points in lines.items() if points]
    charts = []
    for first in range(0, len(items), _MOST_LINES):
        with matplotlib.rc_context(_STYLE):
            figure = Figure((5.2, 3.3))
            plot = figure.add_subplot(xlabel=axes[0], ylabel=axes[1])
            plot.set_prop_cycle(color=[*TABLEAU_COLORS, "black", "navy"])
            plot.spines[["top", "right"]].set_visible(False)
            if all(isinstance(x, int) for _, points in items for x, _ in points):
                plot.locator_params("x", integer=True)
            if diagonal:
                plot.plot([0, 1], [0, 1], ":", color="grey")
            for name, points in items[first : first + _MOST_LINES]:
                plot.plot(*zip(*points, strict=True), style, label=name[:70], markersize=4)
            plot.legend(frameon=False, loc="upper left", bbox_to_anchor=(0, -0.17))
            figure.savefig(
                image := io.BytesIO(), format="svg", bbox_inches="tight", metadata={"Date": None}
            )
        content = base64.b64encode(image.getvalue()).decode()
        charts.append(Chart(title, f"data:image/svg+xml;base64,{content}"))
    return charts
