"""Writes the first inputs of each fuzz target, from the examples, into the folder that is named."""

import io
import shutil
import sys
from pathlib import Path

import numpy as np

folder = Path(sys.argv[1])
root = Path(__file__).parents[2]
for target in ("kernel", "npy", "npz", "csv"):
    (folder / target).mkdir(parents=True, exist_ok=True)

for example in [*root.glob("examples/*.fw"), *root.glob("benchmarks/*.fw")]:
    shutil.copy(example, folder / "kernel")
for number, block in enumerate((root / "docs/language.md").read_text().split("```")[1::2]):
    (folder / f"kernel/manual{number}").write_text(block.partition("\n")[2])

arrays = {"a": np.arange(6.0).reshape(2, 3).T, "b": np.array(7, ">i2"), "c": np.zeros((0, 2), "?")}
for version, (name, array) in enumerate(arrays.items(), 1):
    with open(folder / "npy" / name, "wb") as file:
        np.lib.format.write_array(file, array, (version, 0))
for save in (np.savez, np.savez_compressed):
    save(archive := io.BytesIO(), **arrays)
    (folder / "npz" / save.__name__).write_bytes(archive.getvalue())

table = 'Prices\r\n\nid,x,kind\n1,2.5,call\n2,"1,000.5","a ""put"""\n3,NA,\n'
for encoding in ("utf-8-sig", "utf-16", "cp1252"):
    for number, separator in enumerate(",;\t "):
        text = table.replace(",", separator) + f"4{separator}-1e3{separator}caf\u00e9"
        (folder / f"csv/{encoding}{number}").write_text(text, encoding)
