"""Tables as people save them, read as a stream.

    with open_table(path) as table:
        columns = [table.require("x"), table.require("y")]
        for block in table.blocks():
            xy = block.numbers(columns)

A file gives the same numbers as its clean form, or an `InputError` that names the line and cause.
"""

from notchcast.tables.block import Block
from notchcast.tables.source import Source, open_source
from notchcast.tables.table import Table, open_table

__all__ = ["Block", "Source", "Table", "open_source", "open_table"]
