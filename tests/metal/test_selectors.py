"""The back end's messages and the simulator's methods, beside what PyObjC extracted from Apple's
headers."""

import ast
import os
import re
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

FOLDER = Path(os.environ.get("PYOBJC_DIR", "pyobjc"))
PACKAGES = ["Metal", "MetalPerformanceShaders", "Foundation"]

# PyObjC asks the running system about classes, so it lists their methods only where that would
# mislead. On a Mac, FLOPWISE_METAL_VALIDATE checks these too.
UNLISTED = {
    "alloc",
    "init",
    "count",
    "objectAtIndex:",
    "localizedDescription",
    "setLanguageVersion:",
    "setMathMode:",
    "setMathFloatingPointFunctions:",
    "bindings",
    "encodeToCommandBuffer:leftMatrix:rightMatrix:resultMatrix:",
}


def table(kind):
    lines = subprocess.check_output([os.environ["METAL_MESSAGES"]], text=True).splitlines()
    return [line.split()[1:] for line in lines if line.startswith(kind)]


def text(value):
    return value.decode() if isinstance(value, bytes) else value


@pytest.fixture(scope="module")
def sources():
    if not FOLDER.is_dir() and "pyobjc" not in os.environ.get("FLOPWISE_REQUIRE", ""):
        pytest.skip("PyObjC's metadata is not there")
    return [(FOLDER / package / "_metadata.py").read_text() for package in PACKAGES]


@pytest.fixture(scope="module")
def methods(sources):
    """By class and selector. Those of protocols are under NSObject."""
    found = defaultdict(list)
    for call in (node for source in sources for node in ast.walk(ast.parse(source))):
        if not isinstance(call, ast.Call):
            continue
        try:
            name, arguments = ast.unparse(call.func), [ast.literal_eval(a) for a in call.args]
        except ValueError:
            continue
        if name == "r":
            found[text(arguments[0]), text(arguments[1])].append(arguments[2])
        elif name == "objc.registerNewKeywordsFromSelector":
            found[arguments[0], text(arguments[1])].append({})
        elif name == "objc.registerNewKeywords":
            found[arguments[0], arguments[2].replace("_", ":")].append({})
    return found


def letter(encoding):
    encoding = text(encoding).lstrip("rnoN")
    if encoding == "@?":
        return "?"
    if encoding.startswith("{"):
        return "{" if encoding == "{MTLSize=QQQ}" else encoding
    return {"Z": "B", "q": "Q"}.get(encoding[0], encoding[0])


def entries_for(methods, receiver, selector):
    return methods.get((receiver, selector)) or methods.get(("NSObject", selector), [])


def types_in(entry):
    """By place: the result, the receiver, the selector, and then the arguments."""
    arguments = {i + 1: value for i, value in entry.get("arguments", {}).items()}
    places = {0: entry.get("retval", {})} | arguments
    return {place: text(value["type"]) for place, value in places.items() if "type" in value}


def disagreements(methods, receiver, selector, types, is_retained):
    entries = entries_for(methods, receiver, selector)
    if not entries:
        return [] if selector in UNLISTED else ["no such selector"]
    ours = types.replace("q", "Q")
    if len(ours) != 3 + selector.count(":"):
        return ["the number of arguments"]
    faults = []
    for entry in entries:
        result = entry.get("retval", {})
        faults += [
            f"place {place} is {theirs}"
            for place, theirs in types_in(entry).items()
            if letter(theirs) != ours[place]
        ]
        if result.get("already_retained", selector.startswith("init")) != (is_retained == "1"):
            faults.append("who releases the result")
    return faults


def test_every_message_agrees(methods):
    messages = table("message")
    assert {row[1]: disagreements(methods, *row) for row in messages} == {
        row[1]: [] for row in messages
    }
    assert UNLISTED.issubset(row[1] for row in messages)


@pytest.mark.parametrize(
    "row",
    [
        ("MTLDevice", "newBufferWithLength:option:", "@@:QQ", "1"),
        ("MTLDevice", "newBufferWithLength:options:", "@@:QI", "1"),
        ("MTLDevice", "newBufferWithLength:options:", "@@:Q", "1"),
        ("MTLDevice", "newBufferWithLength:options:", "@@:QQ", "0"),
        ("MTLCommandQueue", "commandBuffer", "@@:", "1"),
        ("MTLCompileOptions", "setFastMathEnabled:", "v@:Q", "0"),
        ("MTLDevice", "newBufferWithBytesNoCopy:length:options:deallocator:", "@@:^QQ@", "1"),
    ],
)
def test_a_planted_fault_is_found(methods, row):
    assert disagreements(methods, *row)


def test_every_constant_agrees(sources):
    theirs = dict(re.findall(r"\$(\w+)@(\d+)(?=\$)", "".join(sources)))
    ours = dict(table("constant"))
    assert ours and ours == {name: theirs.get(name) for name in ours}


@pytest.fixture(scope="module")
def simulated():
    if "METAL_METHODS" not in os.environ:
        pytest.skip("the simulator is not built here")
    lines = subprocess.check_output([os.environ["METAL_METHODS"]], text=True).splitlines()
    return [line.lstrip("+").split() for line in lines]


def test_the_simulator_declares_each_type_as_apple_does(methods, simulated):
    # PyObjC has letters of its own for BOOL and text, names MTLSize, and drops const.
    in_runtime = {"Z": "B", "^t": "*", "{MTLSize=QQQ}": "{?=QQQ}"}
    faults = []
    for receiver, selector, encoding in simulated:
        ours = [part.lstrip("r") for part in re.split(r"\d+", encoding)[:-1]]
        assert len(ours) == 3 + selector.count(":"), selector
        entries = entries_for(methods, receiver, selector)
        assert entries or selector in UNLISTED, selector
        for place, theirs in (item for entry in entries for item in types_in(entry).items()):
            if in_runtime.get(theirs, theirs) != ours[place]:
                faults.append((receiver, selector, ours[place], theirs))
    # It keeps one entry for all protocols, and another's `status` is signed.
    assert faults == [("MTLCommandBuffer", "status", "Q", "q")]
    # Only exported code asks for a buffer's length.
    assert {row[1] for row in simulated} == {row[1] for row in table("message")} | {"length"}


def test_the_simulator_writes_encodings_as_apples_runtime_gives_them(simulated):
    assert {
        "newBufferWithBytesNoCopy:length:options:deallocator:": "@48@0:8^v16Q24Q32@?40",
        "dispatchThreadgroups:threadsPerThreadgroup:": "v64@0:8{?=QQQ}16{?=QQQ}40",
        "respondsToSelector:": "B24@0:8:16",
        "setBytes:length:atIndex:": "v40@0:8r^v16Q24Q32",
        "setFastMathEnabled:": "v20@0:8B16",
    }.items() <= {selector: encoding for _, selector, encoding in simulated}.items()
