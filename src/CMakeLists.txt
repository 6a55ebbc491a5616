# Sources that are compiled at run time are embedded as text. Each part may use those before it.
function(read_parts variable folder)
  set(text "")
  foreach(name ${ARGN})
    file(READ ${folder}/${name} part)
    string(APPEND text "${part}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${name})
  endforeach()
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()
read_parts(float_source math format_float.fw constants_float.fw)
read_parts(double_source math format_double.fw constants_double.fw)
read_parts(shared_source math exact.fw ieee.fw exponential.fw logarithm.fw power.fw trigonometric.fw
           inverse_trigonometric.fw hyperbolic.fw error_function.fw normal.fw gamma.fw bessel.fw flushing.fw)
configure_file(math/sources.h.in generated/math/sources.h @ONLY)
read_parts(split_source devices/cuda/split layout.h prepare.cu multiply.cu)
configure_file(devices/cuda/split/source.h.in generated/devices/cuda/split/source.h @ONLY)
foreach(map linear damped orbit)
  read_parts(${map}_source bench/maps ${map}.fw)
endforeach()
configure_file(bench/maps/sources.h.in generated/bench/maps/sources.h @ONLY)
foreach(part scalars.c vectors.c gpu.h gpu.c gles.c metal.c module.js module.d.ts webgpu.js webgl2.js)
  string(MAKE_C_IDENTIFIER ${part} name)
  read_parts(${name} export/runtime ${part})
endforeach()
configure_file(export/runtime/sources.h.in generated/export/runtime/sources.h @ONLY)

# Everything but the command. The command and the tests link it directly.
set(core_sources "")
foreach(layer support ir derive graph lang math lower codegen devices runtime accuracy linalg lazy gradients export bench api)
  file(GLOB_RECURSE layer_sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  list(APPEND core_sources ${layer_sources})
endforeach()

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

add_library(flopwise_core OBJECT)
function(optional_backend name)
  foreach(need ${ARGN})
    if(NOT ${need})
      message(STATUS "Building without ${name}, for want of ${need}")
      list(FILTER core_sources EXCLUDE REGEX /devices/${name}/)
      set(core_sources ${core_sources} PARENT_SCOPE)
      string(TOUPPER ${name} upper)
      set_property(SOURCE devices/backends.cpp APPEND PROPERTY COMPILE_DEFINITIONS FLOPWISE_WITHOUT_${upper})
      return()
    elseif(IS_DIRECTORY ${${need}})
      target_include_directories(flopwise_core SYSTEM PRIVATE ${${need}})
    endif()
  endforeach()
endfunction()
optional_backend(opencl OPENCL_INCLUDE_DIR)
optional_backend(gles EGL_INCLUDE_DIR GLES_INCLUDE_DIR)
optional_backend(vulkan VULKAN_INCLUDE_DIR glslang_FOUND)
if(VULKAN_INCLUDE_DIR AND glslang_FOUND)
  target_link_libraries(flopwise_core PUBLIC
    glslang::glslang glslang::SPIRV glslang::glslang-default-resource-limits)
endif()

target_sources(flopwise_core PRIVATE ${core_sources})
compile_by_folder(flopwise_core)
target_include_directories(flopwise_core
  PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_compile_definitions(flopwise_core PUBLIC FLOPWISE_VERSION="${PROJECT_VERSION}")
# The interpreter must round exactly where the IR says to.
target_compile_options(flopwise_core PRIVATE -ffp-contract=off)
# Unrolled and then sanitized, the tiles would take a minute to compile.
if(NOT FLOPWISE_SANITIZE)
  set(tile_level -O3)
endif()
set_source_files_properties(devices/cpu/tile_kernels.cpp PROPERTIES
  COMPILE_OPTIONS "${tile_level};-ffp-contract=fast" SKIP_PRECOMPILE_HEADERS ON)
# A wheel should need as few other libraries as it can.
target_link_libraries(flopwise_core PUBLIC $<IF:$<BOOL:${SKBUILD}>,fmt::fmt-header-only,fmt::fmt>
  nlohmann_json::nlohmann_json ZLIB::ZLIB hwy::hwy_contrib Threads::Threads ${CMAKE_DL_LIBS})

add_library(flopwise SHARED)
add_library(flopwise::flopwise ALIAS flopwise)
target_link_libraries(flopwise PRIVATE flopwise_core)
target_include_directories(flopwise PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(flopwise PUBLIC cxx_std_20)

if(LINUX)
  # Its worker threads run for as long as the process, so it must never be unloaded.
  target_link_options(flopwise PRIVATE LINKER:-z,nodelete)
  # Other libraries in the process have their own glslang, and their own copies of templates.
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map)
  target_link_options(flopwise PRIVATE LINKER:--version-script=${exports})
  set_target_properties(flopwise PROPERTIES LINK_DEPENDS ${exports})
endif()
if(SKBUILD)
  return()
endif()

add_library(flopwise_static STATIC $<TARGET_OBJECTS:flopwise_core>)
add_library(flopwise::static ALIAS flopwise_static)
set_target_properties(flopwise_static PROPERTIES EXPORT_NAME static LINKER_LANGUAGE CXX
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib OUTPUT_NAME flopwise)
get_target_property(core_libraries flopwise_core LINK_LIBRARIES)
list(REMOVE_ITEM core_libraries nlohmann_json::nlohmann_json)
target_link_libraries(flopwise_static PRIVATE ${core_libraries})
target_include_directories(flopwise_static PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(flopwise_static PUBLIC cxx_std_20)

if(NOT FLOPWISE_CLI)
  return()
endif()

if(APPLE)
  # Homebrew keeps ICU out of its prefix.
  list(APPEND CMAKE_PREFIX_PATH /opt/homebrew/opt/icu4c /usr/local/opt/icu4c)
endif()
find_package(ICU REQUIRED COMPONENTS uc i18n)
find_package(PNG REQUIRED)
# Debian's CMake package for libzip fails unless its tools are installed too.
find_path(ZIP_INCLUDE_DIR zip.h REQUIRED)
find_library(ZIP_LIBRARY zip REQUIRED)
file(GLOB format_sources CONFIGURE_DEPENDS formats/*.cpp)
add_library(flopwise_formats OBJECT ${format_sources})
compile_by_folder(flopwise_formats)
target_link_libraries(flopwise_formats PUBLIC flopwise_core ICU::uc ICU::i18n PNG::PNG ${ZIP_LIBRARY})
target_include_directories(flopwise_formats SYSTEM PRIVATE ${ZIP_INCLUDE_DIR})
target_compile_definitions(flopwise_formats PRIVATE ZLIB_CONST)
# Unoptimised and sanitized, they would take minutes over the tests' large tables.
if(FLOPWISE_SANITIZE)
  target_compile_options(flopwise_formats PRIVATE -O1)
endif()

find_package(CLI11 2 REQUIRED)
file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(flopwise_cli ${cli_sources})
compile_by_folder(flopwise_cli)
target_link_libraries(flopwise_cli PRIVATE flopwise_formats flopwise_core CLI11::CLI11)
set_target_properties(flopwise_cli PROPERTIES OUTPUT_NAME flopwise)
