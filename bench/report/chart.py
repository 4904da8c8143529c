"""Log-scaled Matplotlib axes that become inline SVG, with a tip on each point."""

import hashlib
import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

import matplotlib
from markupsafe import Markup
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from .machines import Target

WIDTH = 5.0  # Inches, as are all lengths here.
GREY = "#6b7280"
RED = "#c81e1e"
_COLOURS = (
    *("#1f6fb5", "#e07b00", "#1a9162", "#8e5bb5", "#d6519b"),
    *("#22a7c4", "#8a5a3c", "#8f9410", "#27306b", "#55606e"),
)
_MARKERS = {"o": "●", "s": "■", "^": "▲", "D": "◆", "v": "▼", "*": "★"}
_SETTINGS: Any = {
    "svg.fonttype": "none",
    "text.parse_math": False,  # A name may hold dollar signs.
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8eaee",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
}


@dataclass(frozen=True)
class Style:
    colour: str
    marker: str = "o"

    @property
    def glyph(self) -> str:
        return _MARKERS[self.marker]


@dataclass
class Plot:
    """The title and the legend are set in HTML, where long names can wrap."""

    title: str
    legend: dict[str, Style] = field(default_factory=dict)
    svg: Markup = field(default_factory=Markup)


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    tip: str


def nth_style(colour: int, marker: int) -> Style:
    return Style(_COLOURS[colour % len(_COLOURS)], list(_MARKERS)[marker % len(_MARKERS)])


def style_of(target: Target) -> Style:
    return nth_style(target.colour, target.machine.index)


class Chart:
    def __init__(self, title: str, height: float, left: float) -> None:
        self.plot = Plot(title)
        self.figure = Figure(figsize=(WIDTH, height))
        bottom, top, right = 0.45, 0.1, 0.2
        self.axes = self.figure.add_axes(
            (left / WIDTH, bottom / height, 1 - (left + right) / WIDTH, 1 - (bottom + top) / height)
        )
        self.tips: list[str] = []

    def dots(self, points: Sequence[Point], style: Style, area: float, **options: Any) -> None:
        options.setdefault("linewidths", 0)
        dots = self.axes.scatter(
            [p.x for p in points],
            [p.y for p in points],
            s=area,
            marker=style.marker,
            facecolors=style.colour,
            zorder=3,
            **options,
        )
        # Matplotlib has no tips, but it can wrap each dot in a link, which `_inline` replaces.
        dots.set_urls([str(len(self.tips) + i) for i in range(len(points))])
        self.tips += [p.tip for p in points]

    def log_x(self, label: str, low: float, high: float) -> None:
        self.axes.set(xscale="log", xlim=(low, high), xlabel=label)
        _tick(self.axes.xaxis, low, high)

    def log_y(self, label: str, low: float, high: float) -> None:
        self.axes.set(yscale="log", ylim=(low, high), ylabel=label)
        _tick(self.axes.yaxis, low, high)


@contextmanager
def chart(title: str, height: float = 3.3, left: float = 0.65) -> Iterator[Chart]:
    """Its `plot` is complete once the block ends."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()  # A user's own settings might call for LaTeX.
        matplotlib.rcParams.update(_SETTINGS)
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser's fonts draw the text.
        drawn = Chart(title, height, left)
        yield drawn
        # Ids must differ between a page's plots, and stay the same from one run to the next.
        contents = repr((title, drawn.tips)).encode()
        matplotlib.rcParams["svg.hashsalt"] = hashlib.sha256(contents).hexdigest()
        svg = io.StringIO()
        drawn.figure.savefig(svg, format="svg")
    drawn.plot.svg = _inline(svg.getvalue(), title, drawn.tips)


def _tick(axis: Axis, low: float, high: float) -> None:
    """The finest round numbers that fit."""
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps in (1, 1.2, 1.5, 2, 3, 4, 5, 6, 8), (1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,):
        ticks = [tick for d in decades for s in steps if low <= (tick := s * 10.0**d) <= high]
        if len(ticks) <= 8:
            break
    ticks = ticks[:: len(ticks) // 9 + 1]
    axis.set_ticks(ticks, [_short(tick) for tick in ticks])
    axis.set_ticks([], minor=True)


def _short(value: float) -> str:
    for suffix, scale in ("G", 1e9), ("M", 1e6), ("k", 1e3):
        if value >= scale:
            return f"{value / scale:g}{suffix}"
    return f"{value:g}"


def _inline(svg: str, title: str, tips: list[str]) -> Markup:
    """Safe as markup, because the serialiser escapes all text."""
    root = ElementTree.fromstring(svg)
    for parent in list(root.iter()):
        parent[:] = [e for e in parent if not e.tag.endswith(("}metadata", "}style"))]
    for element in list(root.iter()):
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {k.rpartition("}")[2]: v for k, v in element.attrib.items()}
        element.tail = None
        if element.tag == "g":
            element.attrib.pop("id", None)
        elif element.tag == "a":
            ElementTree.SubElement(element, "title").text = tips[int(element.attrib["href"])]
            element.tag, element.attrib = "g", {}
    root.attrib = {"viewBox": root.attrib["viewBox"], "role": "img", "aria-label": title}
    return Markup(ElementTree.tostring(root, encoding="unicode"))
