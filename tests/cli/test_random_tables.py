"""Random tables, as pandas, NumPy, R and spreadsheets write them, are read exactly or refused.

FLOPWISE_TABLES sets how many, and FLOPWISE_TABLES_SEED which.
"""

import csv
import io
import math
import os
import random
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

NAMES = ["price", "n", "t", "Mass", "speed", "x1", "depth", "gain"]
LABELS = ["north", "New York", "a, b", "x;y", "caf\u00e9", 'the "big" one', "Run 7", "2020-01-02"]
TITLES = [
    "Results",
    "Run 7",
    "Sales by region, 2024",
    "Exported on 2024-01-02 10:30",
    "Lab; bench 2",
]
COMMENTS = ["# made by a script", "# version 3", "# units: m, s", '# a 5" pipe; see "notes']


@dataclass
class Table:
    frame: pd.DataFrame
    separator: str
    decimal: str
    has_header: bool
    has_labels: bool = False


def random_column(rng, rows):
    size = 10 ** rng.randint(1, 6)
    make = rng.choice(
        [
            lambda: rng.randint(0, size),
            lambda: rng.randint(-size, size),
            lambda: round(rng.uniform(0, size), 2),
            lambda: round(rng.uniform(-size, size), rng.randint(0, 4)),
            lambda: rng.choice([rng.randint(0, 99), round(rng.uniform(0, 99), 1)]),
            lambda: rng.gauss(0, 1) * 10.0 ** rng.randint(-9, 9),
        ]
    )
    missing = rng.choice([0, 0, 0.2])
    # The last row is whole, since empty rows at the end are not part of a table.
    return [math.nan if rng.random() < missing else make() for _ in range(rows - 1)] + [make()]


def random_frame(rng, may_have_text):
    rows = rng.choice([1, 2, 3, 5, 8, 20, 50, 250])
    frame = pd.DataFrame(
        {n: random_column(rng, rows) for n in rng.sample(NAMES, rng.randint(1, 5))}
    )
    if may_have_text and rng.random() < 0.3:
        frame.insert(rng.randint(0, frame.shape[1]), "site", rng.choices(LABELS, k=rows))
    return frame


def shortest(value, decimal):
    return repr(value).removesuffix(".0").replace(".", decimal)


def by_pandas(rng, table):
    if table.has_header and "site" not in table.frame and rng.random() < 0.05:
        table.frame.columns = range(table.frame.shape[1])
    table.has_labels = table.has_header and table.separator != " " and rng.random() < 0.5
    return table.frame.to_csv(
        sep=table.separator,
        decimal=table.decimal,
        header=table.has_header,
        index=table.has_labels,
        na_rep=rng.choice(["", "", "NaN"]),
    )


def by_numpy(rng, table):
    header = table.separator.join(table.frame) if table.has_header else ""
    text = io.StringIO()
    style, comments = rng.choice(["%.18e", "%.17g", "%24.17g"]), rng.choice(["# ", "# ", ""])
    np.savetxt(text, table.frame, style, table.separator, header=header, comments=comments)
    return text.getvalue()


def by_r(rng, table):
    def cell(value):
        if isinstance(value, str):
            return '"' + value.replace('"', '""') + '"'
        return "NA" if math.isnan(value) else shortest(value, table.decimal)

    table.has_labels = rng.random() < 0.5
    rows = [[i + 1, *row] for i, row in enumerate(table.frame.itertuples(index=False))]
    rows = [[str(row[0])] * table.has_labels + row[1:] for row in rows]
    # write.csv gives the labels a cell in the header, and write.table does not.
    corner = [""] * (table.has_labels and table.separator in ",;")
    header = [corner + list(table.frame)] * table.has_header
    return "".join(table.separator.join(map(cell, row)) + "\n" for row in header + rows)


def by_spreadsheet(rng, table):
    # With no semicolon to cast doubt on it, 1.234 is another table's decimal number.
    may_group = table.decimal == "." or (table.separator == ";" and table.frame.shape[1] > 1)
    is_grouped = may_group and rng.random() < 0.1

    def cell(value):
        if isinstance(value, str):
            return value
        text = f"{value:,}" if is_grouped else repr(value)
        marks = str.maketrans(".,", ",." if table.decimal == "," else ".,")
        return "" if math.isnan(value) else text.removesuffix(".0").upper().translate(marks)

    rows = [table.frame.columns] * table.has_header + list(table.frame.itertuples(index=False))
    rows += [[math.nan] * table.frame.shape[1]] * rng.choice([0, 0, 3])
    text = io.StringIO()
    csv.writer(text, delimiter=table.separator).writerows(map(cell, row) for row in rows)
    # A spreadsheet leaves a lone empty cell bare.
    return re.sub('^""(?=\r)', "", text.getvalue(), flags=re.MULTILINE)


def random_file(rng):
    writer = rng.choice([by_pandas, by_numpy, by_r, by_spreadsheet])
    separator = rng.choice(",,;\t" if writer is by_spreadsheet else ",,;\t |")
    has_commas = writer is not by_numpy and rng.random() < {";": 0.7, "\t": 0.2}.get(separator, 0)
    frame = random_frame(rng, writer is not by_numpy)
    table = Table(frame, separator, "," if has_commas else ".", rng.random() < 0.7)
    lines = writer(rng, table).splitlines(keepends=True)
    width = frame.shape[1] + table.has_labels
    if rng.random() < 0.2:
        lines.insert(rng.choice([0, rng.randint(1, len(lines))]), rng.choice(COMMENTS) + "\n")
    if rng.random() < 0.25:
        title = rng.choice(TITLES)
        is_header_like = len(title.split(separator)) == width or width == 1
        if writer is by_spreadsheet:
            title = (f'"{title}"' if separator in title else title) + separator * (width - 1)
        # Such a title over a table with no names is, to the byte, another table's header or row.
        if not is_header_like or (table.has_header and 0 not in frame):
            lines.insert(0, title + "\n" + rng.choice(["", "\n"]))
    encodings = (
        ["utf-8", "utf-8-sig", "cp1252", "utf-16"] if writer is by_spreadsheet else ["utf-8"]
    )
    return table, "".join(lines).encode(rng.choice(encodings))


def random_request(rng, table):
    """Some of its columns of numbers, and how to ask for them."""
    numbers = [name for name in table.frame if name != "site"]
    chosen = rng.sample(numbers, rng.randint(1, len(numbers)))
    if table.has_header and 0 not in table.frame and rng.random() < 0.7:
        return chosen, ["; ".join(f"out_{name} = {name}" for name in chosen), "t.csv"]
    places = [table.frame.columns.get_loc(name) + 1 + table.has_labels for name in chosen]
    kernel = "; ".join(f"out{place} = in{place}" for place in places)
    return chosen, [kernel, *(f"in{place}=t.csv:{place}" for place in places)]


def test_none_is_misread_and_few_are_refused(flopwise):
    count = int(os.environ.get("FLOPWISE_TABLES", "400"))
    rng = random.Random(int(os.environ.get("FLOPWISE_TABLES_SEED", "1")))
    misread, refused = [], []
    for _ in range(count):
        table, content = random_file(rng)
        chosen, arguments = random_request(rng, table)
        Path("t.csv").write_bytes(content)
        process = flopwise.start("run", *arguments, "--device", "reference")
        out, errors = process.communicate()
        case = f"{content[:150]} {arguments[1:]}"
        if process.returncode != 0:
            assert process.returncode in (1, 2) and "t.csv" in errors, case
            assert re.search(r"row \d|--separator|its columns", errors), case
            refused.append(f"{case}\n    {errors}")
            continue
        got = np.loadtxt(io.StringIO(out), delimiter=",", skiprows=1, ndmin=2)
        if not np.array_equal(got, table.frame[chosen].to_numpy(float), equal_nan=True):
            misread.append(case)
    print(*refused, f"of {count}, {len(misread)} misread and {len(refused)} refused", sep="")
    assert not misread, "\n".join(misread)
    assert len(refused) <= 0.05 * count
