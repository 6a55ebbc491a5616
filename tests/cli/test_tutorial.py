import re
import shlex
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/tutorial.md"


def test_each_command_prints_what_is_shown(flopwise):
    steps = re.findall(r"^\$ flopwise (.*)\n((?:[^$`].*\n)*)", PAGE.read_text(), re.M)
    assert len(steps) > 5
    for command, shown in steps:
        pattern = ".*".join(map(re.escape, shown.split("...\n")))
        out = flopwise(*shlex.split(command))
        assert re.fullmatch(pattern, out, re.S), out
