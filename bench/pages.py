"""Every benchmark's command line, which rewrites its tables in the manual.

    python -m bench.NAME [PART ...] [--data FOLDER]

A part is a function that returns Markdown. It replaces what stands between <!-- NAME PART --> and
<!-- /NAME PART -->, on whichever page has them. One that reads recordings takes `data`, the folder.
"""

import argparse
import inspect
import os
import platform
import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def table(headings, rows):
    head, *body = ("| " + " | ".join(map(str, row)) + " |" for row in (headings, *rows))
    return "\n".join([head, "|---" * len(headings) + "|", *body])


def place(marker):
    """The page that has this marker, and the match of what stands there."""
    pattern = re.compile(f"<!-- {marker} -->\n(.*?)\n<!-- /{marker} -->", re.DOTALL)
    for page in DOCS.rglob("*.md"):
        if match := pattern.search(page.read_text("utf-8")):
            return page, match
    raise LookupError(f"no page has <!-- {marker} --> and <!-- /{marker} -->")


def fill(marker, text):
    page, match = place(marker)
    page.write_text(match.string[: match.start(1)] + text + match.string[match.end(1) :], "utf-8")


def hardware():
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores"


def main(name, *functions):
    parts = {function.__name__.replace("_", "-"): function for function in functions}
    parser = argparse.ArgumentParser(f"python -m bench.{name}")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(parts)}; or all")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="the public recordings")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no part {', '.join(unknown)}; there are {', '.join(parts)}")
    for part in options.parts or parts:
        marker, measure = f"{name} {part}", parts[part]
        place(marker)  # fail before the measurement, not after it
        if "data" not in inspect.signature(measure).parameters:
            text, command = measure(), marker
        elif options.data:
            text, command = measure(options.data), f"{marker} --data FOLDER"
        else:
            print(f"Left as it is, for want of --data: {marker}\n")
            continue
        text += f"\n\n*`python -m bench.{command}`; {hardware()}.*"
        print(text, end="\n\n", flush=True)
        fill(marker, text)
