"""Draws layers of Vega-Lite marks as inline SVG, which needs no script."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

import vl_convert
from markupsafe import Markup

Spec = dict[str, Any]
GREY = "#6b7280"
# Each row's `name` chooses its colour, and a dot's shape.
NAME = {"field": "name", "sort": None, "title": None}
_CONFIG = {
    "axis": {"gridColor": "#e8eaee", "ticks": False, "labelPadding": 4, "titleFontWeight": 400},
    "legend": {"orient": "bottom", "direction": "vertical", "labelLimit": 280},
    "point": {"filled": True, "size": 30, "opacity": 0.9},
    "view": {"stroke": None},
}


@dataclass(frozen=True)
class Plot:
    title: str  # It is set in HTML, where a long one can wrap.
    svg: Markup


def log_axis(field: str, title: str, values: Iterable[float], margin: float = 1.25) -> Spec:
    low, *_, high = sorted(2 * list(values))
    scale = {"type": "log", "domain": [low / margin, high * margin], "nice": False}
    axis = {"title": title, "format": "~r", "tickCount": 6}
    return {"field": field, "type": "quantitative", "scale": scale, "axis": axis}


def layer(mark: Spec, rows: Iterable[Spec], **channels: str | Spec) -> Spec:
    """A channel may be given as just the name of the rows' field."""
    encoding = {c: {"field": x} if isinstance(x, str) else x for c, x in channels.items()}
    return {"mark": mark, "data": {"values": list(rows)}, "encoding": encoding}


def dots(rows: Iterable[Spec]) -> Spec:
    """Pointing at one shows its row's `tip`."""
    return layer({"type": "point"}, rows, color=NAME, shape=NAME, description="tip")


def plot(title: str, layers: list[Spec], height: int = 200, **axes: Spec) -> Plot:
    filled = [each for each in layers if each["data"]["values"]]
    # Colours and shapes share a legend only if they list the same names.
    names = [row["name"] for each in filled for row in each["data"]["values"] if "name" in row]
    for each in filled:
        for channel in each["encoding"].keys() & {"color", "shape"}:
            each["encoding"][channel] = NAME | {"scale": {"domain": list(dict.fromkeys(names))}}
    spec = {"width": 320, "height": height, "layer": filled, "encoding": axes, "config": _CONFIG}
    root = ElementTree.fromstring(vl_convert.vegalite_to_svg(spec))
    for element in list(root.iter()):
        element.tag = element.tag.rpartition("}")[2]  # HTML's SVG has no namespaces.
        label = element.attrib.pop("aria-label", "")
        if element.get("aria-roledescription") == "point":
            ElementTree.SubElement(element, "title").text = label
    root.attrib = {key: root.attrib[key] for key in ("viewBox", "width")}
    root.attrib |= {"xmlns": "http://www.w3.org/2000/svg", "role": "img", "aria-label": title}
    # It is safe as markup, because the serialiser escapes all text.
    return Plot(title, Markup(ElementTree.tostring(root, encoding="unicode")))


def ranges(title: str, rows: list[Spec], x: Spec) -> Plot:
    """For each `op`, a dot at the ratio `x`, on a line from the `worst` to the `best`."""
    y = {"field": "op", "type": "nominal", "sort": None, "title": None}
    marks = [layer({"type": "rule"}, rows, x="worst", x2="best", color=NAME), dots(rows)]
    for mark in marks:
        mark["encoding"] |= {"y": y, "yOffset": NAME}
    height = 12 * len({row["op"] for row in rows}) + 6 * len(rows)
    return plot(title, [layer({"type": "rule", "color": GREY}, [{"x": 1}]), *marks], height, x=x)
