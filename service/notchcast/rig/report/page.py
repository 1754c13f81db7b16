"""The report as one HTML page, which loads nothing and runs nothing."""

import base64
import io
from collections.abc import Iterable, Iterator
from html import escape

from matplotlib.figure import Figure

from notchcast.rig.replay import Replay
from notchcast.rig.report import figures, wording

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff;
       max-width: 68rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.6rem; overflow-wrap: anywhere; }
h2 { font-size: 1.2rem; margin-top: 2.2rem; }
.verdict { padding: .7rem 1rem; border-left: 5px solid #8a8a8a; background: #f3f3f3; }
.helps { border-color: #009e73; background: #e9f7f1; }
.no-help { border-color: #e69f00; background: #fdf4e0; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap; }
th, td { padding: .3rem 1rem; text-align: right; border-bottom: 1px solid #e4e4e4; }
th:first-child, td:first-child { text-align: left; padding-left: 0; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .2rem 1.5rem; }
dd { margin: 0; overflow-wrap: anywhere; }
dt, figcaption, .key { color: #5c5c5c; }
figcaption, .key { font-size: .9rem; }
figure { margin: 1.8rem 0; }
img { width: 100%; }
</style>"""
_VERDICT_CLASSES = {True: "verdict helps", False: "verdict no-help", None: "verdict"}


def render(replay: Replay) -> str:
    return "\n".join(_parts(replay)) + "\n"


def _parts(replay: Replay) -> Iterator[str]:
    summary, spectrum, bearings = replay
    yield _HEAD
    yield _tag("title", f"notchcast replay: {wording.title(summary)}")
    yield _tag("h1", wording.title(summary))
    facts = (_tag("dt", name) + _tag("dd", value) for name, value in wording.facts(summary))
    yield f"<dl>{''.join(facts)}</dl>"
    if spectrum:
        yield from _section("Spectrum", wording.spectrum_section(summary))
    if spectrum and spectrum.recent:
        yield _picture(
            figures.waterfall(spectrum, summary),
            f"The last {len(spectrum.recent['pulses'])} pulses scored: what was recorded, what "
            "was predicted beforehand, and how each strategy fared.",
        )
        yield _picture(
            figures.comparison(spectrum, summary),
            "Left: lower right is better, and the large dots are at this run's cost. Middle: "
            "honest probabilities lie on the diagonal; larger dots hold more cases. Right: a "
            "flatter line is better, and a bend shows learning.",
        )
    if bearings:
        yield from _section("Bearings", wording.bearing_section(summary))
        yield _picture(
            figures.bearing_tracks(bearings),
            "Each measured bearing, and the bearings that had been predicted for its pulse.",
        )
    yield "</html>"


def _section(heading: str, section: wording.Section) -> Iterator[str]:
    yield _tag("h2", heading)
    yield _tag("p", section.verdict, _VERDICT_CLASSES[section.helps])
    if not section.rows:
        return
    rows = _row("th", section.header) + "".join(_row("td", row) for row in section.rows)
    yield f'<div class="scroll"><table>{rows}</table></div>'
    yield _tag("p", section.key, "key")


def _row(tag: str, cells: Iterable[str]) -> str:
    return f"<tr>{''.join(_tag(tag, cell) for cell in cells)}</tr>"


def _tag(name: str, text: str, style: str = "") -> str:
    """The only way that text enters the page."""
    opening = f'{name} class="{style}"' if style else name
    return f"<{opening}>{escape(text)}</{name}>"


def _picture(figure: Figure, caption: str) -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=150, metadata={"Software": None})
    source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    image = f'<img alt="{escape(caption)}" src="{source}">'
    return f"<figure>{image}{_tag('figcaption', caption)}</figure>"
