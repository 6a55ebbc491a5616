import csv
import io
import subprocess
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

RUN = ("run", "y = price * n", "--device", "reference")
RIGHT = "y\n3\n-7501.5\n"


def written(content, name="t.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


@pytest.mark.parametrize(
    "content",
    [
        "id,price,n\na,1.5,2\nb,-2500.5,3\n",
        "\ufeffprice,n\r\n1.5,2\r\n-2500.5,3",
        "price,n\r1.5,2\r-2500.5,3\r\x1a",
        "id;price;n\na, b;1,5;2\nc;-2.500,5;3\n",
        "price\tn\t\n1,5\t2\t\n\u22122\u202f500,5\t3\t\n",
        "  n   price\n  2   1.5\n\t3  -2500.5  \n",
        "# price n\n1.5e0 +2\n-2.5005E+3 3.0\n",
        'note,price,n\n"two\nlines, ""quoted""","1,5",2\n5" pipe,"-2500,5", "3"\n',
        'price,n\n1.5,2\n"-2,500.5",3\n',
        "Prices, by n,,\nMade on 2024-01-02,,\n,,\nid,Price , N\n\na,1.5,2\n\nb,-2500.5,3\n,,\n\n",
        "n,7\nprice,n\n1.5,2\n-2500.5,3\n",
        "sep=|\nprice|n\n1.5|2\n-2'500.5|3\n",
        "1.5,2\n-2500.5,3\n",
        "My data\n1,5;2\n-2500,5;3\n",
        "caf\u00e9\tprice\tn\r\n\u20ac\t1.5\t2\r\n\U0001f600\t-2500.5\t3\r\n".encode("utf-16"),
        *(
            (mark + "price,n\n1.5,2\n-2500.5,3\n").encode(encoding)
            for encoding in ("utf-16-be", "utf-16-le", "utf-32-be", "utf-32-le")
            for mark in ("", "\ufeff")
        ),
        ("\u0446\u0435\u043d\u0430,\u0434\u0430,price,n\n" + "a,b,1.5,2\na,b,-2500.5,3\n").encode(
            "utf-16-le"
        ),
        "\u00b5m;price;n\n\u00b5;1.5;2\nx;\u20132\u2019500.5;3\n".encode("cp1252"),
        "caf\u00e9;price;n\n\u20ac;1,5;2\nx;-2\u00a0500,5;3\n".encode("cp1252"),
    ],
)
def test_ways_to_write_one_table(flopwise, content):
    assert flopwise(*RUN, written(content)) == RIGHT
    assert flopwise.errors == ""


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('price,n\n1,2\n"1,234",3\n', "row 3, column 1 ('price'), '1,234' could have a decimal"),
        ("price;n\r\n1.234;2\r\n", "row 2, column 1 ('price'), '1.234' could have"),
        ("price;n\n1.5;2\n2,5;3\n", "row 3, column 1 ('price'), '2,5' has another decimal mark"),
        ("price;n\n1,5;2\n2.5;3\n", "row 3, column 1 ('price'), '2.5' has another decimal mark"),
        ("price,n\n1,2\n\n$5,3\n", "row 4, column 1 ('price'), '$5' is not a number"),
        ("price,n\n1,2\n3,4\n1,5,3\n", "row 4 has 3 cells, but the table has 2"),
        ("price n x\n1 2 3\n1 2 3\n4 5\n", "row 4 has 2 cells"),
        ("price,n\n1,2\nprice,n\n3,4\n", "row 3, column 1 ('price'), 'price' is not a number"),
        ('price,n\n1,2\n1,2\n"3,4\n5,6\n', "a quote in row 4 is never closed"),
        ("price,n\n1,2\n".encode("utf-16")[:-1], "cut short"),
        (b"PK\3\4", "workbook"),
        ("\n \n", "it is empty"),
    ],
)
def test_what_is_in_doubt_is_refused_with_its_place(flopwise, content, cause):
    assert cause in flopwise.refuses(*RUN, written(content), status=1)


def test_options_settle_doubts(flopwise):
    table = written("price;n\n1,234;2\n")
    assert "--decimal" in flopwise.refuses(*RUN, table, status=1)
    assert flopwise(*RUN, table, "--decimal", ",") == "y\n2.468\n"
    assert flopwise(*RUN, table, "--decimal", ".") == "y\n2468\n"
    assert flopwise("run", "x", written("x\n1,5\n2,25\n")) == "result\n1.5\n2.25\n"
    assert flopwise("run", "x", written("1,5\n"), "--separator", ";") == "result\n1.5\n"


def test_missing_and_special_values(flopwise):
    table = written("price,n,more\nNaN,1,\n-Inf,1,\nNA,1,\n,1,\n2,,\n#N/A,1\n")
    assert flopwise(*RUN, table).split() == ["y", "nan", "-inf", "nan", "nan", "nan", "nan"]
    assert flopwise.errors.count("warning") == 1
    assert "2 empty cells, read as NaN; the first is in row 5" in flopwise.errors
    assert flopwise(*RUN, written("price,n\n")) == "y\n"


def test_columns_by_name_or_number_and_from_standard_input(flopwise):
    table = written("Unit Cost,a,A,a2,a2\n1,2,3,4,5\n")
    assert flopwise("run", "unit_cost + 10*a + 100*A", table) == "result\n321\n"
    assert flopwise("run", "a + b", table, "a=t.csv:5", "b=t.csv:unit cost") == "result\n6\n"
    assert "columns 4 and 5" in flopwise.refuses("run", "a2", table)
    assert "its columns are Unit Cost, a" in flopwise.refuses("run", "a + z", table)
    assert "no column '9'" in flopwise.refuses("run", "a", "a=t.csv:9")
    process = flopwise.start(*RUN, "-", stdin=subprocess.PIPE)
    assert process.communicate("price,n\n1.5,2\n-2500.5,3\n")[0] == RIGHT


def test_whole_numbers_and_bools(flopwise):
    kernel = "long f(long n) { return n + 1; }"
    assert (
        flopwise("run", kernel, written("n\n9007199254740993\n")).split()[1] == "9007199254740994"
    )
    assert "row 2" in flopwise.refuses("run", kernel, written("n\n1.5\n"), status=1)
    table = written("ok,x\nTRUE,1\nfalse,1\n")
    assert flopwise("run", "ok & (x > 0)", table) == "result\n1\n0\n"


def test_an_operand_of_a_bitwise_operator_is_bool_or_else_whole(flopwise):
    table = written(f"flags,mask,ok\n12,4,1\n1,1,false\n{2**62 + 1},-1,0\n")
    assert flopwise("run", "flags & mask", table).split()[1:] == ["4", "1", str(2**62 + 1)]
    assert flopwise("run", "~ok", table).split()[1:] == ["0", "1", "1"]
    assert flopwise("run", "~x", "x=" + written("1;0\n1;true\n")).split()[1:] == list("0100")
    assert flopwise("run", "~x", "x=" + written("1;1\n1;2\n")).split()[1:] == ["-2"] * 3 + ["-3"]
    late = written("x\n" + "1\n" * 600_000 + "2\n")
    assert flopwise("run", "sum(~x)", late).split()[1] == "-1200003"
    errors = flopwise.refuses("run", "~x", written("x\n-1\n0.5\n"), status=1)
    assert "row 3, column 1 ('x'), '0.5' is not a whole number that int64 holds" in errors


def test_a_formula_on_nanosecond_timestamps_is_exact(flopwise):
    k = 1_700_000_000_123_456_789
    table = written(f"x\n{k - 1}\n{k}\n{k + 1}\n")
    for literal, given in [(k, []), ("k", [f"k={k}"])]:
        assert flopwise("run", f"x - {literal}", table, *given).split()[1:] == ["-1", "0", "1"]
        assert flopwise("run", f"x == {literal}", table, *given).split()[1:] == ["0", "1", "0"]


@pytest.mark.parametrize("mark", ".,")
def test_decimals_of_every_length_are_correctly_rounded(flopwise, mark):
    rng = np.random.default_rng(1)

    def digits(count):
        return "".join(map(str, rng.integers(0, 10, count)))

    sizes = [(whole, part) for whole in range(1, 21) for part in range(21)] * 10
    cells = ["0.5", "-0", *(f"{rng.choice(['', '-'])}{digits(a)}.{digits(b)}" for a, b in sizes)]
    table = written("x;n\n" + "".join(f"{cell.replace('.', mark)};1\n" for cell in cells))
    flopwise("run", "x", table, "-o", "y.npy")
    assert np.load("y.npy").tobytes() == np.array([float(cell) for cell in cells]).tobytes()


@pytest.mark.parametrize("end", ["\n", "\r", "\r\n", "\r\r\n"])
def test_lines_that_are_not_rows_leave_no_gap_in_a_large_matrix(flopwise, end):
    rows = np.arange(400_000.0).reshape(-1, 2)
    lines = [f"{a},{b}{end}" + (f"{end}# more{end}" if a % 999 == 0 else "") for a, b in rows + 2]
    flopwise("run", "x - 2", "x=" + written("".join(lines)), "-o", "y.npy")
    assert np.array_equal(np.load("y.npy"), rows)


def test_what_a_quoted_cell_holds_has_no_bearing_on_a_type(flopwise):
    note = '"' + "0.5,a\n" * 400_000 + '"'
    table = written(f"x,note\n{2**53 + 1},a\n1,{note}\n")
    assert flopwise("run", "x + 2", table).split()[1:] == [str(2**53 + 3), "3"]


@pytest.mark.parametrize(
    ("cells", "dtype"),
    [
        ([1, 2**53, 2**60], "float64"),
        ([-1, 2**53 + 1], "int64"),
        ([-(2**63), 2**63 - 1], "int64"),
        ([0, 2**64 - 1], "uint64"),
        (["3.0", "1e18", "9007199254740993.0"], "int64"),
        ([-1, 2**64 - 1], "float64"),
        ([2**53 + 1, 2**64 + 1], "float64"),
        ([2**53 + 1, 0.5], "float64"),
        ([2**53 + 1, "9007199254740993.5"], "float64"),
        ([2**53 + 1, "nan"], "float64"),
        ([0] * 600_000 + [2**53 + 1] + [2**62 + i for i in range(60_000)], "int64"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_whole_numbers_that_float64_would_round_stay_whole(flopwise, cells, dtype):
    table = written("x\n" + "".join(f"{cell}\n" for cell in cells))
    flopwise("run", "x", table, "--explain", "-o", "y.npy")
    assert f"input:   x: {dtype}" in flopwise.errors
    if dtype != "float64":
        whole = "long" if dtype == "int64" else "ulong"
        kernel = f"{whole} f({whole} x) {{ return x; }}"
        flopwise("run", kernel, table, "-o", "y.npy")
        assert np.load("y.npy").tolist() == [int(Decimal(cell)) for cell in cells]


@pytest.mark.parametrize(("other", "dtype"), [("-2", "int64"), ("2.5", "float64")])
def test_a_whole_table_has_one_type(flopwise, other, dtype):
    flopwise("run", "x", "x=" + written(f"{2**53 + 1};1\n1;{other}\n"), "--explain")
    assert f"input:   x: {dtype}" in flopwise.errors


def test_8_bit_text_is_kept_as_bytes_unless_its_encoding_is_given(flopwise):
    table = written("Gr\u00f6\u00dfe,L\u00e4nge\n5 \u00b5m,1\n".encode("cp1252"))
    run = ("run", "y = x", f"x={table}:L\u00e4nge", "--keep", "Gr\u00f6\u00dfe", "-o", "y.csv")
    for options, encoding in [([], "cp1252"), (["--encoding", "cp1252"], "utf-8")]:
        flopwise(*run, *options)
        assert Path("y.csv").read_text(encoding) == "Gr\u00f6\u00dfe,y\n5 \u00b5m,1\n"
    assert "not text in utf-8" in flopwise.refuses(*run, "--encoding", "utf-8", status=1)


@pytest.mark.parametrize(
    ("encoding", "word"), [("cp1251", "\u0434\u0430"), ("shift_jis", "\u30dd")]
)
def test_text_in_another_encoding_is_compared_only_once_that_is_given(flopwise, encoding, word):
    run = ("run", f"kind == '{word}'", written(f"kind,x\n{word},1\nno,2\n".encode(encoding)))
    assert "--encoding" in flopwise.refuses(*run, status=1)
    assert flopwise(*run, "--encoding", encoding) == "result\n1\n0\n"


def test_a_text_column_is_compared_with_strings(flopwise):
    table = written("kind,x\ncall,1\n put ,2\nCall,3\ncaf\u00e9,4\n".encode("cp1252"))
    formula = "x * (kind == \"call\") + 10 * ('put' == kind) + where(kind != 'caf\u00e9', 0, 100)"
    assert flopwise("run", formula, table).split()[1:] == ["1", "10", "0", "100"]
    assert "row 4, column 1 ('kind'), 'Call' differs" in flopwise.errors
    assert "only be compared" in flopwise.refuses("run", "(kind == 'a') + kind", table)
    assert "only be compared" in flopwise.refuses("run", "x + 'a'", table)
    assert "parentheses" in flopwise.refuses("run", "1 + kind == 'a'", table)
    assert "must be a CSV column" in flopwise.refuses("run", "kind == 'a'", "kind=1")


def test_kept_text_stays_text(flopwise):
    texts = ["007", 'a, "b"\nc', "=1+1", "@x", "-5", "-2+3", "caf\u00e9"]
    with open("t.csv", "w", newline="") as file:
        csv.writer(file).writerows([("ID", "x"), *((text, 1) for text in texts)])
    rows = list(csv.reader(io.StringIO(flopwise("run", "y = 2*x", "t.csv", "--keep", "ID"))))
    safe = ["007", 'a, "b"\nc', "'=1+1", "'@x", "-5", "'-2+3", "caf\u00e9"]
    assert rows == [["ID", "y"], *([text, "2"] for text in safe)]
    assert "each of the 7 rows" in flopwise.refuses("run", "sum(x)", "t.csv", "--keep", "id")
    assert "only CSV" in flopwise.refuses("run", "x", "t.csv", "--keep", "id", "-o", "y.npy")


def test_a_table_as_a_matrix(flopwise):
    flopwise("matmul", written("1,2\n3,4\n"), written("a;b\n0,5;0\n0;1\n", "b.tsv"), "-o", "t.csv")
    assert np.array_equal(np.loadtxt("t.csv", delimiter=",", skiprows=1), [[0.5, 2], [1.5, 4]])
    assert flopwise("matmul", "t.csv", written("2\n0\n", "v.csv")).split()[1:] == ["1", "3"]
    assert "row 3 has 1 cell" in flopwise.refuses(
        "matmul", written("1,2\n3,4\n5\n"), "[1,1]", status=1
    )


@pytest.mark.parametrize(
    "content",
    ["1,2,\n3,4,\n", "a;b;\n1;2;\n3;4;\n", "a\tb\n1\t2\t\n3\t4\n", ",a,b\n0,1,2\n1,3,4\n"],
)
def test_trailing_separators_and_row_labels_are_no_part_of_a_matrix(flopwise, content):
    assert flopwise("matmul", written(content), "[1,10]") == "result\n21\n43\n"


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ",")])
@pytest.mark.parametrize("note", ["", '"a\n' + "b\n" * 9 + '"'], ids=["plain", "of several lines"])
def test_a_table_that_several_threads_read(flopwise, separator, mark, note):
    count = 150_000
    rows = [separator.join((f"k{i}", f"{i}{mark}125", "2", note)) for i in range(count)]
    rows[100] += "\n\n"
    header = separator.join(("id", "price", "n", "note"))

    def table(last_price):
        return written("\n".join([header, *rows, separator.join(("z", last_price, "2", ""))]))

    run = ("run", "y = price * n", "--keep", "id")
    expected = ["id,y", *(f"k{i},{2 * i}.25" for i in range(count))]
    assert flopwise(*run, table(f"1{mark}5")).split() == [*expected, "z,3"]
    last_row = 4 + count * (1 + note.count("\n"))
    assert flopwise(*run, table("")).split()[-1] == "z,nan"
    assert f"1 empty cell, read as NaN; the first is in row {last_row}" in flopwise.errors
    assert f"row {last_row}, column 2" in flopwise.refuses(*run, table("x"), status=1)
    other = '"1,5"' if mark == "." else "1.5"
    assert "another decimal mark" in flopwise.refuses(*run, table(other), status=1)
