import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notchcast.errors import InputError
from notchcast.tables import open_table

VALUES = np.column_stack([np.arange(12) / 2, np.arange(12) * -1.25, 1000.5 + np.arange(12)])
ROWS = "".join(",".join(map(str, row)) + "\n" for row in VALUES)
CLEAN = "t,x,y\n" + ROWS


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "table"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with open_table(path) as table:
            return table, table.read()

    return read


def european(text, delimiter=";"):
    return text.replace(",", delimiter).replace(".", ",")


def quoted(text, delimiter=","):
    return "".join('"' + line.replace(delimiter, '","') + '"\n' for line in text.splitlines())


SAVED = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": european(CLEAN),
    "tabs and decimal commas": european(CLEAN, "\t"),
    "spaces and decimal commas": european(CLEAN, " "),
    "aligned": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "quoted": quoted(CLEAN),
    "quoted decimal commas": quoted(european(CLEAN), ";"),
    "thousands": european(CLEAN).replace(";10", ";1.0"),
    "upper case": CLEAN.upper(),
    "titles": "Flight 7, take 2\nsep=,\nrate,100\n2021-03-04\n\n" + CLEAN,
    "padded title": "Flight 7,,\n,,\n" + CLEAN,
    "title in Latin-1": "Höhe\n".encode("latin-1") + CLEAN.encode(),
    "comments": "# made by hand\n" + CLEAN.replace("\n2.0", "\n# a turn\n2.0"),
    "header as comment": "# " + CLEAN,
    "units row": "t,x,y\ns,m,m\n" + ROWS,
    "other units": "t,x,y\nseconds,cm,NM\n" + ROWS,
    "units in names": "t (s),x [m],Y(m)\n" + ROWS,
    "blank rows": CLEAN.replace("\n", "\n\n,,\n"),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "no last newline": CLEAN.rstrip(),
    "header repeated": CLEAN.replace("\n2.0", "\nt,x,y\n2.0"),
    "a row of dashes for units": "t,x,y\n-,-,-\n" + ROWS,
    "typeset minus": CLEAN.replace("-", "−"),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_saved_form_reads_as_the_clean_one(read, form):
    table, block = read(SAVED[form])
    assert (table.names, table.notes) == (("t", "x", "y"), [])
    np.testing.assert_array_equal(block.numbers(), VALUES)


def test_a_header_is_optional(read):
    table, block = read(ROWS)
    assert table.names == ()
    np.testing.assert_array_equal(block.numbers(), VALUES)


@pytest.mark.parametrize("header", ["SF,0,1", ",0,1", "time,2400.5,2401.5"])
def test_a_header_may_label_columns_with_numbers(read, header):
    table, block = read(header + "\n" + ROWS)
    assert (table.header, len(block)) == (tuple(header.split(",")), 12)


@pytest.mark.parametrize("text", ["x\n1,5\n2,25\n-3\n", "1,5\n2,25\n-3,00\n", "1.5\n2.25\n-3\n"])
def test_one_column(read, text):
    assert read(text)[1].numbers().tolist() == [[1.5], [2.25], [-3]]


@pytest.mark.parametrize("cell", ["", "nan", "NA", "#N/A", "-inf", "-1.#J", "1.#INF", "-nan(ind)"])
@pytest.mark.parametrize("row", [0, 5, 11])
def test_missing_cells_are_nan(read, cell, row):
    expected = VALUES.copy()
    expected[row, 1] = np.nan
    _, block = read(ROWS.replace(f",{VALUES[row, 1]},", f",{cell},"))
    np.testing.assert_array_equal(block.numbers(), expected)


@pytest.mark.parametrize("lost", range(2, 18))
def test_a_last_line_cut_anywhere_is_left_out(read, lost):
    table, block = read(CLEAN[:-lost])
    np.testing.assert_array_equal(block.numbers(), VALUES[:-1])
    assert "Line 13" in table.notes[0]


def test_long_files_come_in_blocks_and_survive_a_cut_gzip(tmp_path):
    path = tmp_path / "long.gz"
    path.write_bytes(gzip.compress("".join(f"{n},{-n}\n" for n in range(60_000)).encode())[:-500])
    with open_table(path) as table:
        blocks = [block.numbers() for block in table.blocks()]
    values = np.concatenate(blocks)
    assert len(blocks) > 3
    assert len(values) > 59_000
    np.testing.assert_array_equal(values, np.arange(len(values))[:, None] * [1, -1])
    assert "cut short" in table.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("-2.5", "oops"), r"line 4: 'oops' in column 2 \('x'\) is not a number"),
        (ROWS.replace("-0.0", "oops"), "line 1: 'oops' in column 2"),
        (CLEAN.replace("\n1.0", "\n#DIV/0!"), "line 4: '#DIV/0!'"),
        ("x\nabout 1.5\n2\n3\n", "line 2: 'about 1.5'"),
        (
            "t,a,b,c\n2017-06-16 07:18:50,#DIV/0!,1.3,2\n" + "2017-06-16 07:18:51,4,1.3,2\n" * 3,
            "line 2",
        ),
        ("t,x\n0,oops\n1,2\n2,3\n", "line 2: 'oops'"),
        (CLEAN.replace("-2.5", '"-2.5'), "line 4: a quote is not closed"),
        (CLEAN.replace("-2.5,", ""), "line 4: 2 cells, where other rows have 3"),
        (CLEAN.replace("-0.0,", ""), "line 2: 2 cells"),
        (CLEAN.replace("-2.5", "-2,5"), "line 4: 4 cells"),
        ("a\tb\n1,234\t5\n2,345\t6\n", "line 2: '1,234' .* thousands"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (gzip.compress(CLEAN.encode())[:12] + b"\xff" * 40, "gzip data is damaged"),
        ("", "empty"),
        ("t,x,y\n", "no rows of numbers"),
    ],
)
def test_errors_name_the_line_and_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        table, block = read(content)
        block.numbers([column for column in range(table.width) if not block.is_time(column)])


@pytest.mark.parametrize("delimiter", ",;\t")
def test_spaces_and_line_breaks_within_cells(read, delimiter):
    rows = ["t_note_x", '2021-03-04 10:00:00_"one\n\ntwo"_1', "2021-03-04 10:00:01_a b_2"]
    _, block = read("\n".join(rows).replace("_", delimiter))
    assert (block.numbers([2]).tolist(), block.line_numbers) == ([[1], [2]], [2, 5])


def test_a_quoted_blank_in_one_column_is_a_missing_value(read):
    np.testing.assert_array_equal(
        read('x\n""\n1\n\n""\n2\n')[1].numbers().T, [[np.nan, 1, np.nan, 2]]
    )


def test_columns_are_found_by_name(read):
    table, _ = read("Time (ms),X,x\n" + ROWS)
    assert (table.find("t", "time"), table.units[0], table.find("z")) == (0, "ms", None)
    with pytest.raises(InputError, match="two columns"):
        table.find("x")
    with pytest.raises(InputError, match=r"no column 'z'; the header has 'Time \(ms\)'"):
        table.require("z")


@pytest.mark.parametrize(
    "times",
    [
        ("2021-03-04T23:59:59Z", "2021-03-05T01:00:00.5+01:00"),
        ("04.03.2021 23:59:59", "05.03.2021 00:00:00,5"),
        ("3/13/2021 11:59:59 PM", "3/14/2021 12:00:00.5 AM"),
        ("11:59:59 AM", "12:00:00.5 PM"),
        ("04-Mar-2021 23:59:59", "05-Mar-2021 00:00:00.5"),
        ("7", "8,5"),
    ],
)
def test_times_become_seconds(read, times):
    _, block = read("t;x\n" + "".join(f"{time};1\n" for time in times))
    assert np.diff(block.seconds(0)).tolist() == [1.5]


def test_an_ambiguous_date_is_refused(read):
    with pytest.raises(InputError, match="day/month"):
        read("t,x\n01/02/2024 10:00,1\n02/02/2024 10:00,2\n")[1].seconds(0)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text(alphabet='019.,;-e:#"a \t\n', max_size=60))
def test_any_text_gives_numbers_or_an_input_error(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text(text)
    try:
        with open_table(path) as table:
            block = table.read()
            assert block.numbers().shape == (len(block), table.width)
    except InputError as error:
        assert str(path) in str(error)
