"""Which lines of a table are rows, and where its columns part. `/` stands for a line end."""

import re
import shlex
from pathlib import Path

import pytest


def arguments(text, column):
    Path("t.csv").write_text(re.sub("(?<!#DIV)(?<!#N)/", "\n", text) + "\n")
    return "run", "v", f"v=t.csv:{column}", "--device", "reference"


def values(flopwise, text, column, *options):
    return " ".join(flopwise(*arguments(text, column), *options).split()[1:])


@pytest.mark.parametrize(
    ("text", "column", "right"),
    [
        ("1.5,2.5/3,4/5,6", 1, "1.5 3 5"),
        ("1,2/3,4", 2, "2 4"),
        ("Run 7/t,v/0,1/1,2/2,35", 1, "0 1 2"),
        ("Run 7/t v/0 1/1 2", 2, "1 2"),
        ("t v/1 234/5 678", 1, "1 5"),
        ("unit cost/1 234/5 678", "unit_cost", "1234 5678"),
        ("a,1/b;7,2/c,3/d,4/e,5", 2, "1 2 3 4 5"),
        ("x,\ty/1,\t2", "x", "1"),
        ("2020-01-01,/2020-01-02,2", 2, "nan 2"),
        ("x,y/1,2/,/3,4", "y", "2 nan 4"),
        ("x,y/,/1,2//3,4/,/,//", "y", "nan 2 4"),
        ("x y/1 2/ /3 4", "y", "2 nan 4"),
        ("x/1//3//", "x", "1 nan 3"),
        ('x/1/""', "x", "1 nan"),
        ("x\r\r/1\r\r/2\r\r", "x", "1 2"),
        ("x,y/#N/A,2/3,4", "y", "2 4"),
        ('x,y/1,2/# a note, "with a quote/5,6/# the end', "y", "2 6"),
        ("x/1/2//# the end", "x", "1 2"),
        ("#,y/1,2", "y", "2"),
        ("# made today/# x y/1 2", "y", "2"),
        ("Title//# y/1", "y", "1"),
        ("x/1,5/2,25", "x", "1.5 2.25"),
        ("1,  2/3,  4", 2, "2 4"),
        ("# x y/# m s/1 2", "y", "2"),
        ("Title,,/1,2,3", 3, "3"),
        ("Rate,1000/Gain,2/t,v/0,1/1,2", 2, "1 2"),
        ("Year,2024,/id,x,y/a,1,2", "y", "2"),
        ("id,x/a,1/7,2", 2, "1 2"),
        ("land,2020,2021/Peru,1,2", 2021, "2"),
        (",0,1/0,1.5,2.5/1,3.5,4.5", 2, "1.5 3.5"),
        ('"a" "b"/"1" 1.5 2/"2" 2.5 3', "a", "1.5 2.5"),
    ],
)
def test_what_has_one_reading_needs_no_option(flopwise, text, column, right):
    assert values(flopwise, text, column) == right


@pytest.mark.parametrize(
    ("text", "column", "readings"),
    [
        ("0,1/1.5,2.5/3.5,4.5", 1, {"--header yes": "1.5 3.5", "--header no": "0 1.5 3.5"}),
        ("land,2020,2021/Peru,1,2", 2, {"--header yes": "1", "--header no": "2020 1"}),
        ("alice,/bob,2", 2, {"--header no": "nan 2", "--skip 1": "2"}),
        ("oops,7/1,2", 2, {"--header no": "7 2", "--header yes": "2"}),
        ("Sales, north/x,y/1,2", 2, {"--skip 1": "2"}),
        ("a,1/b,2/id,x/c,3", "x", {"--skip 2": "3"}),
        (",/1,2", 2, {"--skip 1": "2", "--skip 0": "nan 2"}),
        ("Title//1/2", 1, {"--skip 2": "1 2", "--header yes": "nan 1 2"}),
        ("x,y/1,2/#3,4/5,6", "y", {"--comments yes": "2 6", "--comments no": "2 4 6"}),
        ("#ff0000,1/red,2", 2, {"--comments yes": "2", "--comments no": "1 2"}),
        ("1,5/2,25", 1, {"--separator ','": "1 2", "--separator none": "1.5 2.25"}),
        ("Run 7/price/1,5", 1, {"--separator ','": "1"}),
        ("# units: m, s/1,5", 1, {"--separator none": "1.5"}),
        ("1 234/5 678", 1, {"--separator space": "1 5", "--separator none": "1234 5678"}),
        ("Run 7,5/Run 8,6", 2, {"--separator ','": "5 6", "--separator space": "7.5 8.6"}),
        ("id,list/1,2;3/4,5;6", 1, {"--separator ','": "1 4", "--separator ';'": "1.2 4.5"}),
    ],
)
def test_two_readings_are_an_error_that_names_their_options(flopwise, text, column, readings):
    errors = flopwise.refuses(*arguments(text, column), status=1)
    for option, right in readings.items():
        assert f"({option})" in errors
        assert values(flopwise, text, column, *shlex.split(option)) == right


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        ("val/<0.1/<0.1/3.5", "val", "row 2, column 1 ('val'), '<0.1' is not a number"),
        ("val/<0.1/<0.1/3.5", 1, "row 2, column 1 ('val'), '<0.1' is not a number"),
        ("<0.1/3.5", 1, "row 1, column 1, '<0.1' is not a number"),
        ("\u20ac5/3.5", 1, "row 1, column 1, '\u20ac5' is not a number"),
        ("x,y/#DIV/0!,#DIV/0!/1,2", "y", "row 2, column 2 ('y'), '#DIV/0!' is not"),
        ("x,y/#DIV/0!,#DIV/0!/1,2", 2, "row 2, column 2 ('y'), '#DIV/0!' is not"),
        ("x,y/n.d.,n.d./1,2", "y", "row 2, column 2 ('y'), 'n.d.' is not"),
        ("x,y/1,2,3/4,5,6", "y", "row 2 has 3 cells, but the table has 2"),
        ("1,2,3/4,5/6,7", 2, "row 1 has 3 cells, but the table has 2"),
    ],
)
def test_a_bad_row_is_an_error_and_is_not_dropped(flopwise, text, column, cause):
    assert cause in flopwise.refuses(*arguments(text, column), status=1)


def test_a_missing_row_keeps_two_files_in_step(flopwise):
    Path("a.csv").write_text("x\n1\n\n3\n")
    Path("b.csv").write_text("y\n10\n20\n30\n")
    assert flopwise("run", "x + y", "a.csv", "b.csv") == "result\n11\nnan\n33\n"
    assert "the first is in row 3" in flopwise.errors


def test_skip_counts_lines_whatever_they_hold(flopwise):
    assert values(flopwise, '"open//9,9/x,y/1,2', "y", "--skip", "3") == "2"
    assert "empty" in flopwise.refuses(*arguments("1", 1), "--skip", "9", status=1)
    for option, value in [("--skip", "-1"), ("--header", "maybe"), ("--encoding", "klingon")]:
        assert value in flopwise.refuses(*arguments("1", 1), option, value)


def test_many_blank_lines_and_many_columns(flopwise):
    assert "row 300000," in flopwise.refuses(*arguments("/" * 300_000 + "1", 1), status=1)
    Path("wide.csv").write_text("1," * 100_000)
    assert flopwise("run", "sum(x)", "x=wide.csv") == "result\n100000\n"


def test_another_column_casts_doubt_on_a_dot(flopwise):
    assert "--decimal" in flopwise.refuses(*arguments("n\tx/1.234\t2,5", "n"), status=1)
    assert values(flopwise, "1,5/2,25", 1, "--decimal", ",") == "1.5 2.25"
