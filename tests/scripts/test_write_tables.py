import runpy
from pathlib import Path

write_tables = runpy.run_path(Path(__file__).parents[2] / "benchmarks/write_tables.py")[
    "write_tables"
]


def test_each_table_goes_after_its_own_marker(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "<!-- a,b -->\n| 0 |\n| 0 |\n\n<!-- a -->\n| 0 |\n\n<!-- a,b 1 -->\n| 0 |\nEnd\n"
    )
    write_tables("a,b", "details\n| first \\1 |\n\n| last |\n| 2 |\nmore\n", page)
    assert page.read_text() == (
        "<!-- a,b -->\n| last |\n| 2 |\n\n<!-- a -->\n| 0 |\n\n<!-- a,b 1 -->\n| first \\1 |\nEnd\n"
    )
