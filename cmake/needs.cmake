# Finds all that the build needs. If any is missing, it stops with the one command that installs it.
set(debian_packages "")
set(formulae "")

# flopwise_need(VARIABLE DEBIAN_PACKAGE FORMULA): the package is missing unless the variable is true.
macro(flopwise_need variable debian_package formula)
  if(NOT ${variable})
    list(APPEND debian_packages ${debian_package})
    list(APPEND formulae ${formula})
  endif()
endmacro()

if(APPLE)
  # Homebrew keeps these out of its prefix.
  foreach(formula icu4c llvm@19)
    list(APPEND CMAKE_PREFIX_PATH /opt/homebrew/opt/${formula} /usr/local/opt/${formula})
  endforeach()
endif()

find_package(Threads REQUIRED)
find_package(fmt 9 QUIET)
flopwise_need(fmt_FOUND libfmt-dev fmt)
find_package(ZLIB QUIET)
flopwise_need(ZLIB_FOUND zlib1g-dev zlib)
find_package(nlohmann_json 3 QUIET)
flopwise_need(nlohmann_json_FOUND nlohmann-json3-dev nlohmann-json)
find_package(hwy QUIET)
flopwise_need(hwy_FOUND libhwy-dev highway)

if(FLOPWISE_CLI)
  find_package(CLI11 2 QUIET)
  flopwise_need(CLI11_FOUND libcli11-dev cli11)
  find_package(ICU QUIET COMPONENTS uc i18n)
  flopwise_need(ICU_FOUND libicu-dev icu4c)
  find_package(PNG QUIET)
  flopwise_need(PNG_FOUND libpng-dev libpng)
  # Debian's CMake package for libzip fails unless its tools are installed too.
  find_path(ZIP_INCLUDE_DIR zip.h)
  find_library(ZIP_LIBRARY zip)
  flopwise_need(ZIP_INCLUDE_DIR libzip-dev libzip)
endif()

if(FLOPWISE_OWN_LLVM)
  find_program(LLVM_CONFIG NAMES llvm-config-19 llvm-config-21 llvm-config-20 llvm-config-18 llvm-config)
  if(LLVM_CONFIG)
    # Debian has this program and the archives in different packages. It fails if they are absent.
    execute_process(COMMAND ${LLVM_CONFIG} --link-static --libfiles native irreader scalaropts
                    OUTPUT_VARIABLE llvm_archives ERROR_QUIET)
  endif()
  flopwise_need(llvm_archives llvm-19-dev llvm@19)
  find_library(ZSTD_LIBRARY zstd)
  flopwise_need(ZSTD_LIBRARY libzstd-dev zstd)
endif()

if(FLOPWISE_PYTHON_MODULE)
  find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
  flopwise_need(Python_Development.Module_FOUND python3-dev python)
endif()

# These back ends need headers to build, though their drivers too are loaded at run time.
find_path(OPENCL_INCLUDE_DIR CL/cl.h)
find_path(EGL_INCLUDE_DIR EGL/egl.h)
find_path(GLES_INCLUDE_DIR GLES3/gl3.h)
find_path(VULKAN_INCLUDE_DIR vulkan/vulkan_core.h)
# Debian's glslang package fails unless this one was found first.
find_package(SPIRV-Tools-opt CONFIG QUIET)
if(SPIRV-Tools-opt_FOUND)
  find_package(glslang CONFIG QUIET)
endif()
if(FLOPWISE_ALL_BACKENDS AND NOT APPLE)
  flopwise_need(OPENCL_INCLUDE_DIR opencl-c-headers "")
  flopwise_need(EGL_INCLUDE_DIR libegl-dev "")
  flopwise_need(GLES_INCLUDE_DIR libgles-dev "")
  flopwise_need(VULKAN_INCLUDE_DIR libvulkan-dev "")
  flopwise_need(glslang_FOUND "glslang-dev;glslang-tools;spirv-tools" "")
endif()

if(debian_packages)
  if(APPLE)
    string(JOIN " " command brew install ${formulae})
  else()
    string(JOIN " " command sudo apt-get install ${debian_packages})
  endif()
  # CMake does not wrap an indented line.
  message(FATAL_ERROR "flopwise needs more to build. With Debian, Ubuntu or Homebrew, this installs it:\n"
                      "  ${command}\n")
endif()
