"""Each exports an arena's calls for one target, builds them with no flopwise, and runs them."""

import base64
import os
import platform
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest
from arena import Slot, c_arguments, parameters_of

HERE = Path(__file__).parent
STRICT = ("-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror")
ALL_FEATURES = ("scatter", "float64", "wide rows", "long code")
# Mesa gives ES 3.2 to a program that asks for 3.0, and then lets its mistakes pass.
STRICT_GLES = {"MESA_GLES_VERSION_OVERRIDE": "3.0", "LIBGL_ALWAYS_SOFTWARE": "1"}


def need(what, is_present):
    if not is_present:
        assert what not in os.environ.get("FLOPWISE_REQUIRE", "").split(","), f"{what} is missing"
        pytest.skip(f"{what} is missing")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, timeout=3000, **options)
    assert done.returncode == 0, done.stderr.decode(errors="replace")[:4000]
    return done.stdout


def call_of_c(call, header):
    name, arguments = call.name, c_arguments(call, header, call.name)
    given = list(arguments.values())
    if f"{name}_scratch(" in header:
        sizes = [arguments[own] for _, own in parameters_of(header, f"{name}_scratch")]
        given.append(f"scratch_of({name}_scratch({', '.join(sizes)}))")
    return f"code = {name}({', '.join(given)});"


def call_of_gpu(call, header):
    """Each call takes another of the packings."""
    name, given = call.name, ", ".join(c_arguments(call, header, f"{call.name}_run").values())
    packings = re.search(r"threads takes: ([\d, ]+)\.", header)[1].split(", ")
    return f"""{name}_kernel* {name};
    code = {name}_create(OPENED_WITH &{name});
    if (code == 0) code = {name}_set_packing({name}, {packings[int(name[1:]) % len(packings)]});
    if (code == 0) code = {name}_run({name}, {given});
    {name}_destroy({name});"""


@dataclass(frozen=True)
class Compiled:
    compiler: tuple
    target: str = "c"
    features: tuple = ALL_FEATURES
    libraries: tuple = ()
    #: The command that runs a program.
    launcher: tuple = ()
    #: What FLOPWISE_REQUIRE calls it, and the programs that it takes beside the compiler.
    needs: tuple = ("compilers",)
    fma: bool = False

    def require(self):
        name, *tools = self.needs
        need(name, all(map(shutil.which, [self.compiler[0], *self.launcher[:1], *tools])))
        if self.target == "metal":
            need("metal", "METAL_SIMULATOR" in os.environ)

    def __call__(self, arena, folder):
        lines = []
        for call in arena.calls:
            header = call.case.export(self.target, folder, call.name, fma=self.fma)[0].read_text()
            lines.append((call_of_c if self.target == "c" else call_of_gpu)(call, header))
            lines.append(f'report(arena + {call.message}, code ? {call.name}_error(code) : "");')
        includes = "".join(f'#include "{call.name}.h"\n' for call in arena.calls)
        spans = ", ".join(f"{{{first}, {size}}}" for first, size in arena.spans)
        (folder / "calls.c").write_text(
            f"{includes}__attribute__((unused)) static const size_t spans[][2] = {{{spans}}};\n"
            "static void run_all(void) {\n    int code;\n    " + "\n    ".join(lines) + "\n}\n"
        )
        defined = [f"-DARENA_BYTES={arena.size}", f"-DWITH_{self.target.upper()}", f"-I{folder}"]
        sources = [folder / f"{call.name}.c" for call in arena.calls]
        program = self.build(folder, [HERE / "main.c", *sources], defined)
        return self.start(program, input=arena.initial())

    def build(self, folder, sources, flags=()):
        def compile_one(source):
            run(*self.compiler, *STRICT, *flags, "-c", source, "-o", folder / f"{source.stem}.o")
            return folder / f"{source.stem}.o"

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = list(pool.map(compile_one, sources))
        simulator = []
        if self.target == "metal":
            library = Path(os.environ["METAL_SIMULATOR"])
            simulator = [library, f"-Wl,-rpath,{library.parent}"]
        run(*self.compiler, *objects, *self.libraries, *simulator, "-o", folder / "program")
        return folder / "program"

    def start(self, program, **options):
        return run(*self.launcher, program, env=os.environ | STRICT_GLES, **options)


@dataclass(frozen=True)
class InBrowser:
    backend: str
    features: tuple
    page: object = None

    def __call__(self, arena, folder):
        jobs = []
        for call in arena.calls:
            _, types = call.case.export("web", folder, call.name)
            wanted = re.findall(r'"(\w+)"\?: number', types.read_text())
            lengths = call.case.all_lengths()
            job = {"name": call.name, "message": call.message, "arrays": []}
            job["numbers"] = {name: lengths[name] for name in wanted}
            for key, value in call.arguments:
                if isinstance(value, Slot):
                    dtype = value.model.dtype
                    kind = {"bool": "uint8", "float16": "uint16"}.get(dtype.name, dtype.name)
                    job["arrays"].append(
                        {
                            "name": key,
                            "type": f"{kind.title()}Array",
                            "offset": value.offset,
                            "length": value.model.size,
                        }
                        | {
                            "isInput": value.given is not None,
                            "isOutput": value.expected is not None,
                        }
                    )
                else:
                    job["numbers"][key] = (
                        [own.item() for own in value] if isinstance(value, tuple) else value.item()
                    )
            jobs.append(job)
        (folder / "arena").write_bytes(arena.initial())
        self.page.visit(folder)
        script = (HERE / "run_in_browser.js").read_text()
        return base64.b64decode(self.page.evaluate(script, [self.backend, jobs]))


BARE = ("-O2", "-ffreestanding", "-ffp-contract=fast")
NATIVE = ("-march=native",) if platform.machine() == "x86_64" else ()
RUNNERS = {
    "gcc": Compiled(("gcc", "-O2", *NATIVE, "-ffp-contract=fast")),
    "clang": Compiled(("clang-19", "-O2", *NATIVE, "-ffp-contract=fast")),
    "aarch64": Compiled(
        ("clang-19", "--target=aarch64-linux-gnu", *BARE),
        libraries=("-nostdlib", "-static", "-fuse-ld=lld"),
        launcher=("qemu-aarch64",),
        needs=("qemu", "ld.lld-19"),
    ),
    "wasm": Compiled(
        ("clang-19", "--target=wasm32", "-msimd128", *BARE),
        libraries=("-nostdlib", "-Wl,--no-entry"),
        launcher=("node", HERE / "run_in_node.mjs"),
        needs=("node", "wasm-ld-19"),
    ),
    "gles": Compiled(("gcc",), "gles", ("long code",), ("-lEGL", "-lGLESv2"), needs=("gles",)),
    "metal": Compiled(("clang-19",), "metal", ("scatter", "wide rows", "long code")),
    "webgpu": InBrowser("webgpu", ("scatter", "wide rows")),
    "webgl2": InBrowser("webgl2", ()),
}
#: Other flags, which must change no result.
RIVALS = {
    "gcc-sanitized": Compiled(
        (
            "gcc",
            "-O0",
            "-fsanitize=address,undefined,float-cast-overflow",
            "-fno-sanitize-recover=all",
        )
    ),
    "gcc-avx2": Compiled(
        ("gcc", "-O3", "-march=haswell" if NATIVE else "-O3", "-ffp-contract=fast")
    ),
    "clang-plain": Compiled(("clang-19", "-Os")),
    "gcc-aarch64": Compiled(
        ("aarch64-linux-gnu-gcc", *BARE),
        libraries=("-nostdlib", "-static"),
        launcher=("qemu-aarch64",),
        needs=("cross-gcc",),
    ),
}
