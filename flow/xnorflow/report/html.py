"""report/index.html: the report for people, as one file with no script and no link to anything outside it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from xnorflow.report.chart import speed_chart
from xnorflow.report.diagram import pipeline_diagram
from xnorflow.report.host import host_text, raw_input_text
from xnorflow.report.markup import Content, tag
from xnorflow.report.page import (
    bar_cell,
    data_table,
    number_cell,
    prose_cell,
    sentence,
    soft_note,
    tiles,
    whole_page,
)
from xnorflow.report.table import caps_text, writable_text
from xnorflow.schema import Cells, Report, Resource, UnitEntry, Work, with_shell
from xnorflow.system.columns import rate_text
from xnorflow.target.boards import fabric_of

_RESOURCES: dict[Resource, str] = {"lut": "LUTs", "ff": "Flip-flops", "bram18": "BRAM18", "uram": "URAM", "dsp": "DSPs"}


def render(report: Report) -> str:
    """The page for the object in report.json."""
    title = report["model_name"] or "Accelerator"
    sections = {
        "pipeline": ("Pipeline", _pipeline),
        "layers": ("Cost and time by layer", _layers),
        "host": ("What the host does", _host),
        "board": ("Share of the board", _board),
        "measurement": ("Estimate beside measurement", _measurement),
        "curve": ("Speed against cost", _curve),
        "padding": ("Padding", _padding),
        "verification": ("Verification", _verification),
        "model": ("The model's own cost", _model),
    }
    body = tag(
        "body",
        tag("header", tag("h1", title), _summary(report)),
        (tag("section", tag("h2", name), part(report), id=key) for key, (name, part) in sections.items()),
    )
    return whole_page(title, body)


def _summary(report: Report) -> Iterator[Content]:
    board = report["board"]
    estimate = report["estimate"]
    yield soft_note(
        f"{board['title']} ({board['part']}) at {board['clock_mhz']:.5g} MHz · {report['backend'].upper()} backend · "
        f"xnorflow {report['version']}"
    )
    figures: dict[str, Content] = {
        "Frames a second": rate_text(estimate["board_fps"]),
        "Cycles a frame": f"{estimate['cycles_per_frame']:,}",
        "Latency": f"{estimate['latency_us']:,.2f} µs",
        **({"Expected clock": f"{estimate['expected_mhz']:.0f} MHz"} if "expected_mhz" in estimate else {}),
        **({"Slices in the core": f"{estimate['slices']:,}"} if "slices" in estimate else {}),
        "LUTs in the core": f"{estimate['lut']:,}",
        "BRAM18 in the core": f"{estimate['bram18']:,}",
        "Fits the board": tag("span", "yes", class_="good") if estimate["fits"] else tag("span", "no", class_="bad"),
    }
    yield tiles(figures)
    if estimate["board_fps"] < estimate["fps"]:
        yield soft_note(f"The board's memory port sets this rate; the core alone reaches {rate_text(estimate['fps'])}.")
    notices = (report["fit_problem"], *report["warnings"], *report.get("not_run", {}).values())
    yield (tag("p", text[0].upper() + sentence(text[1:]), class_="notice") for text in notices if text)


def _pipeline(report: Report) -> Iterator[Content]:
    yield tag("div", pipeline_diagram(report), class_="wide")
    yield soft_note(f"{sentence(report['bottleneck']['text'])} Each arrow gives the bits in one beat.")


def _layers(report: Report) -> Iterator[Content]:
    units = report["layers"]
    estimate = report["estimate"]
    measured = report["synthesis"]["layers"] if "synthesis" in report else {}
    others = [key for key in _RESOURCES if key != "lut" and (key == "ff" or estimate[key])]
    largest = max((unit["lut"] for unit in units), default=0)

    def row(unit: UnitEntry) -> Element:
        folding = [f"{key}={value}" for key, value in unit["folding"].items()]
        if unit["depth"]:
            folding.append(f"{unit['depth']:,} deep")
        synthesised = measured[unit["name"]]["lut"] if unit["name"] in measured else None
        style = "link" if unit["link"] else ""
        return tag(
            "tr",
            tag("td", unit["name"]),
            prose_cell(unit["origin"]),
            tag("td", f"{'×'.join(map(str, unit['shape']))} {unit['datatype']}" if unit["shape"] else ""),
            prose_cell(" ".join(folding)),
            number_cell(unit["cycles"]),
            bar_cell(f"{unit['busy']:.0%}", unit["busy"]),
            number_cell(unit.get("slices")),
            bar_cell(f"{unit['lut']:,}", unit["lut"] / (largest or 1)),
            number_cell(synthesised) if measured else None,
            (number_cell(unit[key]) for key in others),
            class_="bottleneck" if unit["name"] == report["bottleneck"]["name"] else style,
        )

    luts = [estimate["lut"], report["synthesis"]["lut"]] if measured else [estimate["lut"]]
    totals: list[int | str | None] = [estimate["cycles_per_frame"], "", estimate.get("slices"), *luts]
    totals += [estimate[key] for key in others]
    total = tag("tr", tag("td", "core", colspan=4), map(number_cell, totals), class_="total")
    numbers = ["Cycles", "Busy", "Slices", "LUTs", *(["Synthesised"] if measured else [])]
    numbers += [_RESOURCES[key] for key in others]
    yield data_table(["Layer", "ONNX node", "Output", "Folding"], numbers, [*map(row, units), total])
    if "writable" in report:
        yield tag("p", writable_text(report))
    yield (soft_note(sentence(text)) for text in (report["basis"], *report["notes"]))


def _host(report: Report) -> Iterator[Content]:
    if "host" not in report:
        yield soft_note("The release that made this build did not list the host's work.")
        return
    if "raw_input" in report:
        yield soft_note(raw_input_text(report["raw_input"]))
    host = report["host"]
    rows = [
        tag(
            "tr",
            tag("td", f"{node['side']} the core"),
            prose_cell(node["name"]),
            tag("td", node["op"]),
            number_cell(node["macs"]),
            number_cell(f"{node['us']:,.1f}"),
        )
        for node in host["nodes"]
    ]
    if rows:
        yield data_table(["Where", "ONNX node", "Operator"], ["Multiply-accumulates", "µs a frame, roughly"], rows)
    yield soft_note(f"{host_text(host)} Its times are guesses: none has been measured on a board.")


def _board(report: Report) -> Iterator[Content]:
    available = report["board"]["resources"]
    shares = report["shares"]
    rows = (
        tag(
            "tr",
            tag("td", name),
            (number_cell(part[key]) for part in (report["estimate"], report["shell"], available)),
            bar_cell(f"{shares[key]:.1%}", shares[key]) if available[key] else number_cell(None),
        )
        for key, name in _RESOURCES.items()
        if available[key] or report["estimate"][key]
    )
    yield data_table(["Resource"], ["Core", "Shell", "On the board", "Share"], [*_slices_of_board(report), *rows])
    yield soft_note(
        "Slices are the fewest that any placer could use: the most that the LUTs, the flip-flops or the carry chains "
        "need. Parts of a design can share slices, so theirs add up to more than the whole's."
    )
    if report.get("caps"):
        yield soft_note(caps_text(report))


def _slices_of_board(report: Report) -> Iterator[Element]:
    if "slices" not in report["shares"]:  # an earlier release wrote this report
        return
    board = report["board"]
    available = board["resources"]["lut"] // fabric_of(board["family"]).slice.luts
    amounts = (report["estimate"]["slices"], report["shell"]["slices"], available)
    share = report["shares"]["slices"]
    yield tag("tr", tag("td", "Slices"), map(number_cell, amounts), bar_cell(f"{share:.1%}", share))


def _measurement(report: Report) -> Iterator[Content]:
    estimate = report["estimate"]
    rows: list[Element] = []
    timing: list[tuple[str, str, float]] = []
    if measured := report.get("measured"):
        source = "RTL simulation"
        rows.append(_compared("Cycles a frame", source, estimate["cycles_per_frame"], measured["cycles_per_frame"]))
        rows.append(_compared("Latency in cycles", source, estimate["latency_cycles"], measured["latency_cycles"]))
    if synthesis := report.get("synthesis"):
        source = f"{synthesis['tool']}, the core"
        if "slices" in estimate and "slices" in synthesis:
            rows.append(_compared("Slices, at least", source, estimate["slices"], synthesis["slices"]))
        rows += _compared_cells(source, estimate, synthesis)
        timing.append(("Logic delay in ns", f"{synthesis['tool']}, by 7-series delays", synthesis["logic_ns"]))
        if route := synthesis["route"]:
            timing.append(("Routed clock in MHz", f"{route['tool']}, {route['device']}", route["clock_mhz"]))
    if vendor := report.get("vendor"):
        rows += _compared_cells(f"{vendor['tool']}, core and shell", with_shell(report), vendor)
        if slices := vendor.get("slices"):
            rows.append(_row(["Slices", vendor["tool"]], [None, slices, None]))
        timing.append(("Slack in ns", vendor["tool"], vendor["slack_ns"]))
        if fmax_mhz := vendor.get("fmax_mhz"):
            timing.append(("Highest clock in MHz", vendor["tool"], fmax_mhz))
    rows += [_row([name, source], [None, f"{found:.2f}", None]) for name, source, found in timing]

    if rows:
        yield data_table(["Figure", "Measured by"], ["Estimate", "Measured", "Error of the estimate"], rows)
    if not measured:
        yield soft_note("Rate and latency have not been measured: the verify stage does that.")
    if not synthesis:
        yield tag("p", "Cells have not been measured: run ", tag("code", "xnorflow synth"), ".", class_="soft")


def _compared_cells(source: str, expected: Cells, found: Cells) -> list[Element]:
    return [
        _compared(name, source, expected[resource], found[resource])
        for resource, name in _RESOURCES.items()
        if expected[resource] or found[resource]
    ]


def _compared(name: str, source: str, expected: float, found: float) -> Element:
    error = f"{expected / found - 1:+.1%}" if found else None
    return _row([name, source], [expected, found, error])


def _curve(report: Report) -> Iterator[Content]:
    chart = speed_chart(report.get("curve") or [], report["estimate"])
    if chart is None:
        yield soft_note("There are no other designs to compare.")
        return
    yield tag("div", chart, class_="wide")
    yield soft_note(
        "Each dot is the cheapest core for its speed; a hollow one does not fit. "
        "Cost is the sum of the shares of the board's logic, block RAM, URAM and DSPs."
    )


def _padding(report: Report) -> Iterator[Content]:
    rows = [
        tag(
            "tr",
            tag("td", entry["layer"]),
            prose_cell(entry["origin"]),
            tag("td", "corrected" if entry["corrected"] else "none needed"),
            prose_cell(entry["text"]),
        )
        for entry in report["padding"]
    ]
    yield (
        data_table(["Layer", "ONNX node", "Correction", "Decision"], [], rows)
        if rows
        else soft_note("No layer is padded.")
    )


def _verification(report: Report) -> Iterator[Content]:
    verification = report.get("verification")
    if not verification:
        yield tag("p", "This design has not been verified: the build stopped before that stage.", class_="notice")
        return
    rows = (
        tag(
            "tr",
            tag("td", check["name"]),
            tag("td", check["status"], class_="good" if check["status"] == "passed" else "bad"),
            prose_cell(check["detail"]),
        )
        for check in verification["checks"]
    )
    yield data_table(["Check", "Result", "Detail"], [], rows)
    if "frames" not in verification:  # `xnorflow synth` checked the netlist, or the very first check failed
        yield tag("p", "The integer network has not been shown to agree with the model.", class_="notice")
        return
    accuracy = verification.get("accuracy")
    yield soft_note(
        f"Frames: {verification['frames']:,}. "
        f"Decisions that differ from the model's within its float rounding: {verification['ties']:,}."
        + ("" if accuracy is None else f" Accuracy: {accuracy:.2%}.")
    )


def _model(report: Report) -> Iterator[Content]:
    model = report["model"]
    rows = [
        tag(
            "tr",
            tag("td", layer["layer"]),
            prose_cell(layer["node"]),
            tag("td", f"{layer['input_datatype']} × {layer['weight_datatype']}"),
            _work(layer),
        )
        for layer in model["layers"]
    ]
    rows += [
        tag(
            "tr",
            tag("td", "all layers with", colspan=2),
            tag("td", kind.replace(" x ", " × ")),
            _work(work),
        )
        for kind, work in model["by_datatype"].items()
        if len(model["by_datatype"]) > 1
    ]
    rows.append(tag("tr", tag("td", "model", colspan=3), _work(model), class_="total"))
    numbers = ["Multiply-accumulates", "Bit operations", "Weight bits"]
    yield data_table(["Layer", "ONNX node", "Inputs × weights"], numbers, rows)


def _work(work: Work) -> list[Element]:
    return [number_cell(work["macs"]), number_cell(work["bops"]), number_cell(work["weight_bits"])]


def _row(words: Sequence[str], numbers: Sequence[float | str | None]) -> Element:
    return tag("tr", (tag("td", word) for word in words), map(number_cell, numbers))
