"""The estimate as a table, for the terminal and for notebooks."""

from __future__ import annotations

import html
from collections.abc import Iterator

from xnorflow.design.fit import NAMES
from xnorflow.report.host import host_text, raw_input_text, rounding_text
from xnorflow.schema import RESOURCES, Area, Report, Resource, UnitEntry
from xnorflow.system.columns import aligned, rate_text

_WORDS = 3  # columns before those of numbers
_HEADINGS: dict[Resource, str] = {"lut": "LUT", "ff": "FF", "bram18": "BRAM18", "uram": "URAM", "dsp": "DSP"}


def terminal_table(report: Report) -> str:
    lines = aligned(_rows(report), _WORDS).splitlines()
    rule = "-" * max(map(len, lines))
    heading, *units, core, shell = lines
    return "\n".join([heading, rule, *units, rule, core, shell, "", *_summary(report)])


def notebook_table(report: Report) -> str:
    heading, *units, core, shell = _rows(report)
    body = "".join(_html_row(cells, "td") for cells in units)
    summary = "<br>".join(map(html.escape, _summary(report)))
    return (
        f"<table><thead>{_html_row(heading, 'th')}</thead><tbody>{body}</tbody>"
        f"<tfoot>{_html_row(core, 'th')}{_html_row(shell, 'td')}</tfoot></table>"
        f"<p>{summary}</p>"
    )


def caps_text(report: Report) -> str:
    caps = [f"{most:,} {NAMES.get(resource, resource)}" for resource, most in report["caps"].items()]
    return f"It may take at most {', '.join(caps)}."


def writable_text(report: Report) -> str:
    """What the freedom costs."""
    estimate = report["estimate"]
    text = f"The weights are writable: the driver loads {report['weights']['loaded_bytes']:,} bytes."
    constant = report["writable"]["constant"]
    if constant is None:
        return f"{text} With constant weights this model has no design of this rate to compare with."
    shown = [resource for resource in RESOURCES if estimate[resource] or constant[resource]]
    amounts = [f"{constant[resource]:,} {NAMES[resource]} (now {estimate[resource]:,})" for resource in shown]
    return (
        f"{text} With constant weights the core would take about {constant['slices']:,} slices "
        f"(now {estimate['slices']:,}): {', '.join(amounts)}."
    )


def _html_row(cells: list[str], tag: str) -> str:
    inner = ""
    for column, text in enumerate(cells):
        side = "left" if column < _WORDS else "right"
        inner += f'<{tag} style="text-align:{side}">{html.escape(text)}</{tag}>'
    return f"<tr>{inner}</tr>"


def _rows(report: Report) -> list[list[str]]:
    """The heading, a row for each unit, the core and the shell."""
    estimate = report["estimate"]
    shown = [resource for resource in RESOURCES if resource != "uram" or estimate["uram"]]

    def numbers(area: Area) -> list[str]:
        slices = f"{area['slices']:,}" if "slices" in area else ""
        return [slices, *(f"{area[resource]:,}" for resource in shown)]

    rows = [["layer", "output", "folding", "cycles", "busy", "slices", *(_HEADINGS[resource] for resource in shown)]]
    for unit in report["layers"]:
        name = f"  {unit['name']}" if unit["link"] else unit["name"]
        output = f"{'x'.join(map(str, unit['shape']))} {unit['datatype']}" if unit["shape"] else ""
        time = [f"{unit['cycles']:,}", f"{unit['busy']:.0%}"]
        rows.append([name, output, _folding(unit, report), *time, *numbers(unit)])
    rows.append(["core", "", "", f"{estimate['cycles_per_frame']:,}", "", *numbers(estimate)])
    rows.append(["shell", "", "", "", "", *numbers(report["shell"])])
    return rows


def _folding(unit: UnitEntry, report: Report) -> str:
    if not unit["link"]:
        return " ".join(f"{key}={value}" for key, value in unit["folding"].items())
    if unit["depth"]:
        return f"{unit['depth']:,} deep"
    if len(unit["outputs"]) > 1:
        return f"{len(unit['outputs'])} ways"
    source = report["wires"][unit["inputs"][0]]
    sink = report["wires"][unit["outputs"][0]]
    return f"{source['lanes']:,} to {sink['lanes']:,} lanes"


def _summary(report: Report) -> Iterator[str]:
    estimate = report["estimate"]
    board = report["board"]
    on_board = f" ({rate_text(estimate['board_fps'])} on the board)" if estimate["board_fps"] < estimate["fps"] else ""
    yield (
        f"{rate_text(estimate['fps'])} frames a second{on_board} at {board['clock_mhz']:.5g} MHz, with a latency of "
        f"{estimate['latency_cycles']:,} cycles ({estimate['latency_us']:,.2f} us)."
    )
    yield report["bottleneck"]["text"]
    if "expected_mhz" in estimate and estimate["fits"]:
        yield f"Routed, it should allow about {estimate['expected_mhz']:.0f} MHz."

    on_the_chip = [resource for resource in RESOURCES if board["resources"][resource]]
    shares = [f"{report['shares'][resource]:.1%} of the {NAMES[resource]}" for resource in on_the_chip]
    if "slices" in report["shares"]:
        shares.insert(0, f"at least {report['shares']['slices']:.1%} of the slices")
    yield f"On the {board['title']}, with the shell: {', '.join(shares)}."
    if report.get("caps"):
        yield caps_text(report)
    yield report["fit_problem"] or "It fits."

    model = report["model"]
    if model["layers"]:
        yield (
            f"The model has {model['macs']:,} multiply-accumulates, {model['bops']:,} bit operations and "
            f"{model['weight_bits']:,} weight bits."
        )
    if "writable" in report:
        yield writable_text(report)
    if "raw_input" in report:
        yield raw_input_text(report["raw_input"])
    if "host" in report:
        yield host_text(report["host"])
    if "rounding" in report:
        yield f"In this design {rounding_text(report['rounding'])}."
    yield from (f"{padding['layer']}: {padding['text']}" for padding in report["padding"])
    yield from report["notes"]
    if report["backend"] == "hls":
        yield report["basis"]
