find_package(GTest REQUIRED)
find_package(CLI11 2 REQUIRED)
find_path(MPFR_INCLUDE_DIR mpfr.h REQUIRED)
find_path(GMP_INCLUDE_DIR gmp.h REQUIRED)
find_library(MPFR_LIBRARY mpfr REQUIRED)
find_library(GMP_LIBRARY gmp REQUIRED)

# The tests' own speed does not matter, and their compile time does.
add_compile_options(-O0 -ffp-contract=off)

file(GLOB harness_sources CONFIGURE_DEPENDS harness/*.cpp)
add_library(harness OBJECT ${harness_sources})
compile_by_folder(harness)
target_include_directories(harness PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${MPFR_INCLUDE_DIR} ${GMP_INCLUDE_DIR})
target_link_libraries(harness PUBLIC flopwise_core GTest::gtest ${MPFR_LIBRARY} ${GMP_LIBRARY})

function(add_test_program name)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_executable(${name} ${sources})
  compile_by_folder(${name})
  target_link_libraries(${name} PRIVATE harness flopwise_core)
endfunction()

add_test_program(unit_tests support/*.cpp ir/*.cpp lang/*.cpp codegen/*.cpp runtime/*.cpp accuracy/*.cpp
                 linalg/*.cpp)
add_test(NAME unit COMMAND unit_tests)
# Hardware that is not here, by way of drivers whose answers are changed.
set(driver_sources drivers/cuda_*.cpp drivers/division_test.cpp)
if(OPENCL_INCLUDE_DIR)
  list(APPEND driver_sources drivers/opencl_test.cpp)
endif()
get_target_property(core_libraries flopwise_core LINK_LIBRARIES)
if(glslang::glslang IN_LIST core_libraries)
  list(APPEND driver_sources drivers/vulkan_test.cpp)
endif()
add_test_program(driver_tests ${driver_sources})
foreach(folder OPENCL_INCLUDE_DIR VULKAN_INCLUDE_DIR)
  if(${folder})
    target_include_directories(driver_tests SYSTEM PRIVATE ${${folder}})
  endif()
endforeach()
add_test(NAME drivers COMMAND driver_tests)
add_test_program(stress_tests stress/*.cpp)

file(GLOB conformance_sources CONFIGURE_DEPENDS conformance/*.cpp)
add_library(conformance OBJECT ${conformance_sources})
compile_by_folder(conformance)
target_link_libraries(conformance PUBLIC harness)
add_executable(conformance_tests)
target_link_libraries(conformance_tests PRIVATE conformance harness flopwise_core)
function(add_conformance name device)
  add_test(NAME conformance.${name} COMMAND conformance_tests --device ${device})
  set_tests_properties(conformance.${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT "${ARGN}")
endfunction()

# These suites compile the most kernels. Where compiling is slow, one in twelve of their tests is run,
# and each such device takes another twelfth. `ctest -C Thorough` runs all twelve, side by side.
set(long_suites Seeds/*:Found/*:Reproducible*:Reduction.*:Methods/*:Functions/*:Variants.*)
# These are sampled too where compiling is slowest.
set(middling_suites
  MathEdges.*:Random.*:Formula.*:Streaming.*:Arrays/*:Exact.*:Weak.*:Fusing.*:Narrowing.*:Races.*:Storage.*:Ordered.Sorts*:Ordered.Reproducible*:Struct*)
function(add_sampled_conformance name device usual_twelfth)
  cmake_parse_arguments(given "" "PROGRAM;ALSO_LONG" "" PROGRAM conformance_tests ${ARGN})
  set(command ${given_PROGRAM} --device ${device})
  string(JOIN : long_suites ${long_suites} ${given_ALSO_LONG})
  add_test(NAME conformance.${name} COMMAND ${command} --gtest_filter=-${long_suites})
  set_tests_properties(conformance.${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT "${given_UNPARSED_ARGUMENTS}")
  foreach(twelfth RANGE 11)
    if(twelfth EQUAL usual_twelfth)
      set(test conformance.${name}.sample)
      add_test(NAME ${test} COMMAND ${command} --gtest_filter=${long_suites})
    else()
      set(test conformance.${name}.twelfth${twelfth})
      add_test(NAME ${test} CONFIGURATIONS Thorough COMMAND ${command} --gtest_filter=${long_suites})
    endif()
    set_tests_properties(${test} PROPERTIES SKIP_RETURN_CODE 77
      ENVIRONMENT "GTEST_TOTAL_SHARDS=12;GTEST_SHARD_INDEX=${twelfth};${given_UNPARSED_ARGUMENTS}")
  endforeach()
endfunction()

# Mesa gives ES 3.2 to a program that asks for 3.0, and then lets its mistakes pass.
set(strict_gles MESA_GLES_VERSION_OVERRIDE=3.0
    "MESA_EXTENSION_OVERRIDE=-GL_ARB_ES3_1_compatibility -GL_ARB_ES3_2_compatibility")
add_sampled_conformance(gles gles 0 ${strict_gles} ALSO_LONG ${middling_suites})
find_file(VALIDATION_LAYER VkLayer_khronos_validation.json PATH_SUFFIXES share/vulkan/explicit_layer.d)
if(VALIDATION_LAYER OR "$ENV{FLOPWISE_REQUIRE}" MATCHES validation)
  set(validated FLOPWISE_VULKAN_VALIDATE=1)
endif()
add_sampled_conformance(vulkan vulkan 1 ${validated} ALSO_LONG ${middling_suites}:Ordered.*)
add_conformance(vulkan.staged vulkan ${validated} FLOPWISE_VULKAN_STAGING=1 GTEST_FILTER=Arrays/*:Launch.*:Size.*)
# These only spare PoCL most of its compile time.
set(quick_pocl POCL_WORK_GROUP_SPECIALIZATION=0 POCL_WORK_GROUP_METHOD=loops)
add_sampled_conformance(opencl opencl 2 ${quick_pocl} ALSO_LONG ${middling_suites}:Ordered.*:Size.*:LikeCpp.*:Trace.*:Spellings.*)
# The longest tests are given a cost, so that they start first.
set_tests_properties(conformance.opencl PROPERTIES COST 1000)
add_sampled_conformance(simulated simulated 3 ALSO_LONG ${middling_suites})
# CI has no GPU, so CUDA is always run whole.
foreach(sixth RANGE 5)
  add_conformance(cuda.sixth${sixth} cuda GTEST_TOTAL_SHARDS=6 GTEST_SHARD_INDEX=${sixth})
endforeach()
add_conformance(cpu cpu)
add_sampled_conformance(reference reference 6)
# The narrower vectors, among them those without FMA, and the oldest LLVM.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_sampled_conformance(cpu.sse2 cpu 4 FLOPWISE_CPU_ISA=sse2 ALSO_LONG Size.*)
  if(EXISTS /proc/cpuinfo)
    file(STRINGS /proc/cpuinfo has_avx512 REGEX avx512vl LIMIT_COUNT 1)
  endif()
  if(has_avx512)
    add_conformance(cpu.avx2 cpu FLOPWISE_CPU_ISA=avx2
      GTEST_FILTER=Arrays/*:Components.*:RowEnds.*:WholeArrays.*:Atomics.*:MathEdges.*:*rsqrt)
  endif()
endif()
find_library(OLD_LLVM NAMES libLLVM-15.so.1 libLLVM-16.so.1)
if(OLD_LLVM)
  add_sampled_conformance(cpu.old_llvm cpu 5 FLOPWISE_LLVM=${OLD_LLVM} ALSO_LONG Size.*)
endif()

add_test(NAME stress COMMAND stress_tests)
set_tests_properties(stress drivers PROPERTIES ENVIRONMENT "${quick_pocl}")

add_executable(math_sweep sweep/main.cpp sweep/every_float.cpp harness/exact_math.cpp)
target_include_directories(math_sweep PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${MPFR_INCLUDE_DIR} ${GMP_INCLUDE_DIR})
target_link_libraries(math_sweep PRIVATE flopwise_core CLI11::CLI11 ${MPFR_LIBRARY} ${GMP_LIBRARY})
add_test(NAME math_sweep COMMAND math_sweep cpu reference --only exp,sin,hypot --every 99991 --samples 600)

# A program that sees only the public headers and the shared library.
add_executable(host_program api/host_program.cpp)
target_link_libraries(host_program PRIVATE flopwise::flopwise)
foreach(order "cpu;cuda;metal;vulkan;opencl;gles" "gles;opencl;vulkan;cuda;cpu" "opencl;gles;cpu;vulkan" "vulkan;cpu;gles")
  list(GET order 0 first)
  add_test(NAME host_program.${first}_first COMMAND host_program ${order})
  set_tests_properties(host_program.${first}_first PROPERTIES
    ENVIRONMENT FLOPWISE_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
endforeach()

# scripts/test lists what it needs.
find_package(Python REQUIRED COMPONENTS Interpreter)
set(pytest ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider)
# One for each file, so that they run side by side.
file(GLOB cli_tests CONFIGURE_DEPENDS cli/test_*.py)
foreach(file ${cli_tests})
  string(REGEX REPLACE ".*/test_(.+)\\.py" "cli.\\1" name ${file})
  add_test(NAME ${name} COMMAND ${pytest} ${file})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "FLOPWISE=$<TARGET_FILE:flopwise_cli>;${quick_pocl}")
endforeach()
set_tests_properties(cli.examples cli.faults cli.bench PROPERTIES COST 500)
add_test(NAME scripts COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/scripts)

# What scripts/sanitize runs. A sanitizer maps terabytes, so no test that limits memory is among them.
if(FLOPWISE_SANITIZE)
  add_test(NAME files COMMAND ${pytest} test_csv.py test_csv_layout.py test_npy.py test_npz.py test_png.py
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/cli)
  set_tests_properties(files PROPERTIES ENVIRONMENT FLOPWISE=$<TARGET_FILE:flopwise_cli> COST 1000)
  add_sampled_conformance(checked cpu 0 ALSO_LONG ${middling_suites})
  set_tests_properties(unit files conformance.checked conformance.checked.sample PROPERTIES LABELS address)
  set_tests_properties(stress PROPERTIES LABELS "address;thread")
  # These take minutes under a sanitizer.
  set(slow Check.GivesUp*:Limits.Exponential*:Limits.Thousands*:Limits.ALongSum*:Plan.AChainOfReductions*:*OnRandomPrograms:*OfRandomPrograms)
  # Its frames are several times as large, so a test of the stack's depth says nothing.
  set(slow ${slow}:Limits.TheDeepest*)
  set_tests_properties(unit PROPERTIES
    ENVIRONMENT "ASAN_OPTIONS=allocator_may_return_null=1;GTEST_FILTER=-${slow}")
endif()

if(FLOPWISE_PYTHON_MODULE)
  set(prefix ${PROJECT_BINARY_DIR}/prefix)
  add_test(NAME uninstall COMMAND ${CMAKE_COMMAND} -E rm -rf ${prefix})
  add_test(NAME install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix})
  add_test(NAME python COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/python)
  add_test(NAME packages COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/packages --ignore=${CMAKE_CURRENT_SOURCE_DIR}/packages/routes)
  add_test(NAME go COMMAND go test -race -count=1 ./... WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/bindings/go)
  include(GNUInstallDirs)
  set(places FLOPWISE_PREFIX=${prefix} PKG_CONFIG_PATH=${prefix}/${CMAKE_INSTALL_LIBDIR}/pkgconfig
      PYTHONPATH=${PROJECT_BINARY_DIR}/python FLOPWISE_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
  set_tests_properties(python packages go PROPERTIES ENVIRONMENT "${places};${quick_pocl}")
  set_tests_properties(uninstall install PROPERTIES FIXTURES_SETUP prefix)
  set_tests_properties(install PROPERTIES DEPENDS uninstall)
  set_tests_properties(packages go PROPERTIES FIXTURES_REQUIRED prefix COST 500)
  set_tests_properties(python PROPERTIES COST 2000)
endif()

# Without libFuzzer it is only compiled, so that it keeps up with the code.
add_library(fuzz_targets OBJECT fuzz/targets.cpp)
target_link_libraries(fuzz_targets PRIVATE flopwise_formats)
if(FLOPWISE_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_targets flopwise_formats flopwise_core)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

add_subdirectory(metal)
if(FLOPWISE_PYTHON_MODULE AND LINUX)
  add_subdirectory(export)
endif()
