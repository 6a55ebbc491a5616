"""Writes the first inputs of each fuzz target, from the examples, into the folder that is named."""

import gzip
import io
import shutil
import sys
from pathlib import Path

import numpy as np
from PIL import Image

folder = Path(sys.argv[1])
root = Path(__file__).parents[2]
for target in ("kernel", "npy", "npz", "png", "csv"):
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

for mode in ("1", "P", "LA", "RGB", "I;16"):
    Image.linear_gradient("L").resize((5, 3)).convert(mode).save(folder / f"png/{mode}.png")

table = 'Prices\r\n\nid,x,kind\n1,2.5,call\n2,"1,000.5","a ""put"""\n3,NA,\n'
for encoding in ("utf-8-sig", "utf-16", "cp1252"):
    for number, separator in enumerate(",;\t "):
        text = table.replace(",", separator) + f"4{separator}-1e3{separator}caf\u00e9"
        (folder / f"csv/{encoding}{number}").write_text(text, encoding)
others = [
    "# x y\n1 9007199254740993\n#3 4\n \n2 18446744073709551615\n",
    ",0,1\n0,1.5,2\n,,\n1,#N/A,true\n,,\n",
    '"x" "kind"\n"1" 1,5 "call"\n',
    "sep=|\n2020|2021\n1 234|5\n",
]
for number, text in enumerate(others):
    (folder / f"csv/other{number}").write_text(text)
(folder / "csv/packed").write_bytes(gzip.compress(table.encode()))
