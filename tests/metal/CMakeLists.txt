# The table of messages, for comparing with PyObjC's.
add_executable(metal_messages list_messages.cpp)
target_link_libraries(metal_messages PRIVATE flopwise_core)
add_test(NAME metal.selectors COMMAND ${Python_EXECUTABLE} -m pytest -q -rs -p no:cacheprovider
                                      ${CMAKE_CURRENT_SOURCE_DIR}/test_selectors.py)
set_tests_properties(metal.selectors PROPERTIES ENVIRONMENT
  "METAL_MESSAGES=$<TARGET_FILE:metal_messages>;PYOBJC_DIR=${PROJECT_BINARY_DIR}/pyobjc")

find_program(METAL_SIMULATOR_CLANG NAMES clang-19 clang-18 clang-15 clang)
if(NOT (LINUX AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND METAL_SIMULATOR_CLANG))
  add_conformance(metal metal FLOPWISE_METAL_VALIDATE=1 OBJC_DEBUG_MISSING_POOLS=YES)
  return()
endif()

file(GLOB simulator_sources CONFIGURE_DEPENDS simulator/*.cpp)
add_library(metal_simulator SHARED ${simulator_sources})
compile_by_folder(metal_simulator)
target_include_directories(metal_simulator PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(metal_simulator PRIVATE -O1)
target_compile_definitions(metal_simulator PRIVATE
  METAL_SIMULATOR_CLANG="${METAL_SIMULATOR_CLANG}"
  METAL_SIMULATOR_HEADERS="${CMAKE_CURRENT_SOURCE_DIR}/simulator")
target_link_libraries(metal_simulator PRIVATE fmt::fmt ${CMAKE_DL_LIBS})

# Its own declarations are compared with PyObjC's too.
add_executable(metal_methods list_methods.cpp)
target_include_directories(metal_methods PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(metal_methods PRIVATE metal_simulator fmt::fmt)
set_property(TEST metal.selectors APPEND PROPERTY ENVIRONMENT METAL_METHODS=$<TARGET_FILE:metal_methods>)

# The whole conformance suite, and the tests that steer the simulator.
add_test_program(metal_tests simulated.cpp *_test.cpp)
target_link_libraries(metal_tests PRIVATE conformance metal_simulator)
target_compile_definitions(metal_tests PRIVATE METAL_SIMULATOR_LIBRARY="$<TARGET_FILE:metal_simulator>")
add_sampled_conformance(metal metal 3 PROGRAM metal_tests ALSO_LONG ${middling_suites})
set_tests_properties(conformance.metal PROPERTIES COST 1000)
