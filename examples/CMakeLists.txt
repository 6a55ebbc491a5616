add_executable(example_heat heat.cpp)
target_link_libraries(example_heat PRIVATE flopwise::flopwise)
