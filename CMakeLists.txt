cmake_minimum_required(VERSION 3.25)
project(flopwise VERSION 0.2.0 DESCRIPTION "GPU computing without the ceremony" LANGUAGES CXX)

option(FLOPWISE_TESTS "Build the tests" OFF)
option(FLOPWISE_BENCHMARKS "Build the benchmarks" OFF)
option(FLOPWISE_PYTHON_MODULE "Build the Python module, for which the interpreter needs nanobind and NumPy" OFF)
option(FLOPWISE_WERROR "Treat warnings as errors" OFF)
set(FLOPWISE_SANITIZE "" CACHE STRING "What to pass to -fsanitize=")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# The scripts put NVRTC here when the machine has none of its own.
list(APPEND CMAKE_BUILD_RPATH "$ORIGIN/../nvrtc")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow $<$<BOOL:${FLOPWISE_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 reports an impossible overlap in every `"text" + std::string` (GCC bug 105329).
  add_compile_options(-Wno-restrict)
endif()

if(FLOPWISE_SANITIZE)
  add_compile_options(-fsanitize=${FLOPWISE_SANITIZE} -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${FLOPWISE_SANITIZE})
  # It looks for a mark before each function that is called by pointer, and kernels have none.
  add_compile_options($<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
endif()

# Parsing headers is most of the time that the compiler and the linter take, so the files of each
# folder are compiled as one. Their private names must therefore differ.
function(compile_by_folder target)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # Other builds are read by clang-tidy, which cannot use another compiler's precompiled headers.
  if(FLOPWISE_SANITIZE)
    target_precompile_headers(${target} PRIVATE
      <algorithm> <filesystem> <functional> <map> <memory> <mutex> <ranges> <thread> <fmt/format.h>)
  endif()
endfunction()

find_package(Threads REQUIRED)
foreach(need "fmt;9" "ZLIB" "nlohmann_json;3" "hwy")
  find_package(${need} QUIET)
  list(GET need 0 name)
  if(NOT ${name}_FOUND)
    message(FATAL_ERROR "${name} was not found. 'scripts/run --version' installs all that the build needs; "
                        "on Debian the least is libfmt-dev, libhwy-dev, zlib1g-dev and nlohmann-json3-dev.")
  endif()
endforeach()

add_subdirectory(src)
if(FLOPWISE_PYTHON_MODULE)
  add_subdirectory(bindings/python)
endif()
if(NOT SKBUILD)
  include(cmake/packages.cmake)
  # For a project that takes this one in with add_subdirectory.
  include(${PROJECT_BINARY_DIR}/flopwise-export.cmake)
endif()
if(FLOPWISE_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
if(FLOPWISE_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
