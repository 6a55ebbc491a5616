# shellcheck shell=bash
# What the scripts share: installing what is missing, and building. It prints only to standard error.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build

say() { echo "flopwise: $*" >&2; }

# Shows the command's output only if it fails.
quietly() {
    local log
    log=$(mktemp)
    "$@" >"$log" 2>&1 </dev/null || { cat "$log" >&2; rm "$log"; return 1; }
    rm "$log"
}

as_root() {
    if [[ $EUID == 0 ]]; then "$@"; else sudo "$@"; fi
}

is_macos() { [[ $(uname -s) == Darwin ]]; }

wanted=()
installed_any=
is_prebuilt=

# want PACKAGE COMMAND...: the package is to be installed unless the command succeeds.
want() {
    "${@:2}" >/dev/null 2>&1 || wanted+=("$1")
}

want_formulae() {
    local formula
    for formula; do want "$formula" test -d "$(brew --prefix 2>/dev/null)/opt/$formula"; done
}

has_header() {
    local prefix
    for prefix in /usr /usr/local ${CMAKE_PREFIX_PATH:+${CMAKE_PREFIX_PATH//:/ }}; do
        [[ -e $prefix/include/$1 ]] && return
    done
    return 1
}

has_library() { [[ $(PATH=$PATH:/sbin ldconfig -p 2>/dev/null) =~ $1 ]]; }

install_with_brew() { brew install "$@"; }

install_with_apt-get() {
    as_root apt-get -o Acquire::Retries=1 update || true
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "$@"
}

# Installs the wanted packages. Failing is left to whatever needed them, which can say more.
install_wanted() {
    # The bash of macOS takes an empty array for an unset one, if it is expanded.
    ((${#wanted[@]})) && [[ ! $is_prebuilt ]] || return 0
    local packages=("${wanted[@]}") installer=apt-get
    wanted=()
    if is_macos; then installer=brew; fi
    if ! command -v $installer >/dev/null; then
        say "there is no $installer, so please install these yourself: ${packages[*]}"
        return 0
    fi
    say "installing ${packages[*]}"
    if quietly "install_with_$installer" "${packages[@]}"; then
        installed_any=yes
    else
        say "could not install them; trying without"
    fi
}

want_build_tools() {
    if is_macos; then
        want_formulae cmake ninja fmt highway cli11 nlohmann-json icu4c libpng libzip llvm@19
        return
    fi
    want g++ command -v "${CXX:-g++}"
    want cmake command -v cmake
    want ninja-build command -v ninja
    want libfmt-dev has_header fmt/core.h
    want libhwy-dev has_header hwy/contrib/sort/vqsort.h
    want libcli11-dev has_header CLI/CLI.hpp
    want nlohmann-json3-dev has_header nlohmann/json.hpp
    want zlib1g-dev has_header zlib.h
    want libicu-dev has_header unicode/ucsdet.h
    want libpng-dev has_header png.h
    want libzip-dev has_header zip.h
    want opencl-c-headers has_header CL/cl.h
    want libegl-dev has_header EGL/egl.h
    want libgles-dev has_header GLES3/gl3.h
    want libvulkan-dev has_header vulkan/vulkan_core.h
    want glslang-dev has_header glslang/build_info.h
    # glslang's CMake package refers to the files of these two.
    want glslang-tools command -v glslangValidator
    want spirv-tools command -v spirv-opt
    want ocl-icd-libopencl1 has_library 'libOpenCL\.so\.1'
    want libopenblas0-pthread has_library 'libopenblas\.so\.0'
    want libllvm19 has_library 'libLLVM(-|\.so\.)(1[5-9]|2[0-9])'
}

# For FLOPWISE_OWN_LLVM.
want_llvm_archives() {
    want llvm-19-dev test -e /usr/lib/llvm-19/lib/libLLVMCore.a
    want libzstd-dev has_header zstd.h
}

want_test_tools() {
    want_build_tools
    if is_macos; then
        want_formulae googletest mpfr python@3
        return
    fi
    want libgtest-dev has_header gtest/gtest.h
    want libmpfr-dev has_header mpfr.h
    # GPU drivers that run on the CPU.
    want libegl-mesa0 has_library libEGL_mesa
    want libgl1-mesa-dri compgen -G '/usr/lib/*/dri/swrast_dri.so'
    want mesa-vulkan-drivers compgen -G '/usr/share/vulkan/icd.d/lvp*'
    want vulkan-validationlayers compgen -G '/usr/share/vulkan/explicit_layer.d/*validation*'
    want pocl-opencl-icd test -e /etc/OpenCL/vendors/pocl.icd
    want libclblast1 has_library 'libclblast\.so\.1'
    # The Metal simulator compiles its kernels with it.
    want clang-19 command -v clang-19
    # Exported C is run on arm64, and as WebAssembly.
    want lld-19 command -v wasm-ld-19
    want qemu-user command -v qemu-aarch64
    want nodejs command -v node
}

# Installs Python packages into the build's own environment, once.
pip_install() {
    local stamp=$build/venv/installed
    [[ -f $stamp ]] && grep -qxF -- "$*" "$stamp" && return
    want python3-venv python3 -c 'import ensurepip'
    install_wanted
    say "installing $* from PyPI"
    [[ -x $build/venv/bin/pip ]] || quietly python3 -m venv "$build/venv" || return
    quietly "$build/venv/bin/pip" install "$@" && echo "$*" >>"$stamp"
}

# The newest major version of CUDA that serves the driver and every GPU. 13 dropped those before 7.5.
cuda_major() {
    if [[ $(nvidia-smi 2>/dev/null) == *'CUDA Version: 12'* ]] ||
        grep -qE '^([1-6]\.|7\.[0-4])' <<<"$(nvidia-smi --query-gpu=compute_cap --format=csv 2>/dev/null)"; then
        echo 12
    else
        echo 13
    fi
}

# Puts NVIDIA's NVRTC wheel where the built programs look, unless the machine has NVRTC already.
provide_nvrtc() {
    if is_macos || [[ $is_prebuilt ]]; then return; fi
    local major package='nvidia-cuda-nvrtc==13.0.*' library
    major=$(cuda_major)
    if [[ $major == 12 ]]; then package=nvidia-cuda-nvrtc-cu12; fi
    has_library "libnvrtc\.so\.$major" && return
    for library in "${CUDA_HOME:-/usr/local/cuda}/lib64" "$build/nvrtc"; do
        [[ -e $library/libnvrtc.so.$major ]] && return
    done
    pip_install "$package" || return
    library=$(find "$build/venv" -name "libnvrtc.so.$major")
    rm -rf "$build/nvrtc"
    ln -s "$(dirname "$library")" "$build/nvrtc"
}

# Unpacks PyObjC's wheels for macOS, whose metadata the tests read.
provide_pyobjc() {
    local wheels=$build/pyobjc.part wheel
    [[ -d $build/pyobjc ]] && return
    pip_install pip || return
    quietly "$build/venv/bin/pip" download --no-deps --only-binary=:all: --dest "$wheels" \
        --platform macosx_11_0_universal2 --python-version 3.12 \
        pyobjc-framework-{Metal,Cocoa}==13.1 pyobjc-framework-MetalPerformanceShaders==12.2.2 || return
    for wheel in "$wheels"/*.whl; do python3 -m zipfile -e "$wheel" "$wheels"; done
    mv "$wheels" "$build/pyobjc"
}

# provide_python PACKAGES...: sets `python` to an interpreter that has them, and can build the module.
provide_python() {
    if [[ $is_prebuilt ]]; then return; fi
    is_macos || want python3-dev python3 -c 'import sysconfig as s; open(s.get_path("include") + "/Python.h")'
    install_wanted
    pip_install 'numpy>=2' 'nanobind>=3,<4'
    if (($#)); then pip_install "$@"; fi
    # shellcheck disable=SC2034
    python=$build/venv/bin/python
}

# From Go 1.21 on, it fetches the version that a module asks for by itself.
provide_go() {
    if is_macos; then
        want_formulae go pkgconf
    else
        want pkgconf command -v pkg-config
        want golang-go command -v go
    fi
    install_wanted
    if [[ $(go env GOVERSION) =~ ^go1\.(1?[0-9]|20)([^0-9]|$) ]]; then
        say "$(go env GOVERSION) is too old; install Go 1.24 or later"
        return 1
    fi
}

# From here on, nothing is built or installed. Sets `python`.
use_prebuilt() {
    build=${FLOPWISE_BUILD:-$build}
    [[ -x $build/bin/flopwise ]] || { say "nothing is built in $build; run scripts/test"; return 1; }
    python=$build/venv/bin/python
    [[ -x $python ]] || python=python3
    is_prebuilt=yes
}

# Installs into the build's own folder, and has pkg-config look there.
install_in_build() {
    quietly cmake --install "$build" --prefix "$build/prefix"
    PKG_CONFIG_PATH=$(dirname "$(find "$build/prefix" -name flopwise.pc)")
    export PKG_CONFIG_PATH
}

# compile PRESET TARGET [CMAKE OPTIONS...]
compile() {
    if [[ $is_prebuilt ]]; then return; fi
    mkdir -p "$build"
    (
        cd "$root" || exit
        # Two runs at once must not build at once.
        exec 9>"$build/lock"
        if command -v flock >/dev/null; then flock 9; fi
        if [[ ! -f $build/build.ninja || $1 != default || $installed_any ]]; then
            quietly cmake --preset "$1" "${@:3}" || exit
        fi
        [[ -x $build/bin/flopwise ]] || say "building, which takes a few minutes the first time"
        quietly cmake --build "$build" --target "$2" --parallel "$(getconf _NPROCESSORS_ONLN)"
    )
}

provide_sanitizers() {
    want_test_tools
    want libclang-rt-19-dev compgen -G '/usr/lib/llvm-19/lib/clang/19/lib/linux/*asan*'
    want llvm-19 command -v llvm-symbolizer-19
    install_wanted
    provide_nvrtc
    provide_python pytest pillow
}

# compile_sanitized PRESET TARGETS...
compile_sanitized() {
    quietly cmake -S "$root" --preset "$1" -DPython_EXECUTABLE="$python"
    quietly cmake --build "$build/$1" --parallel "$(getconf _NPROCESSORS_ONLN)" --target "${@:2}"
}
