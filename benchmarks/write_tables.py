"""Puts the tables of a benchmark's output, which it reads, where the docs have that one's name.

There, `<!-- NAME -->` comes before its last table, and `<!-- NAME 2 -->` before its second.
"""

import re
import sys
from pathlib import Path

TABLE = r"(?:^\|.*\n)+"


def write_tables(name: str, output: str, page: Path) -> None:
    tables = re.findall(TABLE, output, re.MULTILINE)
    place = re.compile(rf"(^<!-- {re.escape(name)}(?: (\d))? -->\n){TABLE}", re.MULTILINE)
    text = page.read_text()
    page.write_text(place.sub(lambda found: found[1] + tables[int(found[2] or 0) - 1], text))


if __name__ == "__main__":
    printed = sys.stdin.read()
    for path in (Path(__file__).parents[1] / "docs").glob("*.md"):
        write_tables(sys.argv[1], printed, path)
