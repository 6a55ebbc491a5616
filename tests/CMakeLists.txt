find_package(GTest REQUIRED)
find_path(MPFR_INCLUDE_DIR mpfr.h REQUIRED)
find_library(MPFR_LIBRARY mpfr REQUIRED)
find_library(GMP_LIBRARY gmp REQUIRED)

# The tests' own speed does not matter, and their compile time does.
add_compile_options(-O0)

file(GLOB harness_sources CONFIGURE_DEPENDS harness/*.cpp)
add_library(harness OBJECT ${harness_sources})
target_include_directories(harness PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${MPFR_INCLUDE_DIR})
target_link_libraries(harness PUBLIC flopwise_core GTest::gtest ${MPFR_LIBRARY} ${GMP_LIBRARY})

function(add_test_program name)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE harness flopwise_core)
endfunction()

add_test_program(unit_tests support/*.cpp ir/*.cpp lang/*.cpp codegen/*.cpp runtime/*.cpp)
add_test(NAME unit COMMAND unit_tests)

add_test_program(conformance_tests conformance/*.cpp)
function(add_conformance name device)
  add_test(NAME conformance.${name} COMMAND conformance_tests --device ${device})
  set_tests_properties(conformance.${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT "${ARGN}")
endfunction()

foreach(device simulated cuda cpu reference)
  add_conformance(${device} ${device})
endforeach()
# The narrower vectors, among them those without FMA, and the oldest LLVM.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_conformance(cpu.sse2 cpu FLOPWISE_CPU_ISA=sse2)
endif()
find_library(OLD_LLVM NAMES libLLVM-15.so.1 libLLVM-16.so.1)
if(OLD_LLVM)
  add_conformance(cpu.old_llvm cpu FLOPWISE_LLVM=${OLD_LLVM})
endif()

# A program that sees only the public headers and the shared library.
add_executable(host_program api/host_program.cpp)
target_link_libraries(host_program PRIVATE flopwise::flopwise)
add_test(NAME host_program COMMAND host_program)
set_tests_properties(host_program PROPERTIES
  ENVIRONMENT FLOPWISE_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)

set(FLOPWISE_PYTHON python3 CACHE STRING "A Python with NumPy and pytest")
add_test(NAME cli COMMAND ${FLOPWISE_PYTHON} -m pytest -q -p no:cacheprovider
                          ${CMAKE_CURRENT_SOURCE_DIR}/cli)
set_tests_properties(cli PROPERTIES ENVIRONMENT FLOPWISE=$<TARGET_FILE:flopwise_cli>)
