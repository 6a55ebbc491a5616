foreach(name heat particles)
  add_executable(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE flopwise::flopwise)
endforeach()
