import pytest

from notchcast.errors import InputError
from notchcast.tables import open_table


def read(path, header, end, odd):
    path.write_text(header + "".join(f"{n},1{odd if n == 400 else end}\n" for n in range(500)))
    with open_table(path) as table:
        return table.read().numbers([0, 1]).tolist()


@pytest.mark.parametrize(("header", "end"), [("t,x,\n", ""), ("t,x,\n", ","), ("t,x,note\n", "")])
def test_a_late_remark_fits_where_the_header_has_room(tmp_path, header, end):
    assert read(tmp_path / "a.csv", header, end, ",late") == [[n, 1] for n in range(500)]


@pytest.mark.parametrize(("header", "end"), [("t,x\n", ""), ("t,x,\n", ","), ("", "")])
def test_a_stray_decimal_comma_is_still_refused(tmp_path, header, end):
    with pytest.raises(InputError, match="cells, where other rows have 2"):
        read(tmp_path / "a.csv", header, end, ",5" + end)
