"""The report in a terminal."""

from rich import box
from rich.console import Console
from rich.table import Table

from notchcast.rig.report import wording

_STYLES = {True: "bold green", False: "bold yellow", None: "bold"}


def print_report(summary: wording.Summary) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(wording.title(summary), style="bold")
    facts = Table.grid(padding=(0, 2))
    facts.add_column(style="dim", no_wrap=True)
    for fact in wording.facts(summary):
        facts.add_row(*fact)
    console.print(facts)
    if summary["spectrum"]:
        _print_section(console, wording.spectrum_section(summary))
    if summary["bearings"]:
        _print_section(console, wording.bearing_section(summary))


def _print_section(console: Console, section: wording.Section) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in section.header:
        table.add_column(heading, justify="right" if heading else "left", no_wrap=not heading)
    for row in section.rows:
        table.add_row(*row)
    if section.rows:
        console.print(table)
        console.print(section.key, style="dim")
    console.print(f"\n{section.verdict}", style=_STYLES[section.helps], soft_wrap=True)
