include("${CMAKE_CURRENT_LIST_DIR}/flopwise-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/flopwise-export.cmake")

# Only a program that links flopwise::static needs the libraries that flopwise was built with.
if("static" IN_LIST flopwise_FIND_COMPONENTS)
  include(CMakeFindDependencyMacro)
  foreach(need Threads fmt ZLIB hwy)
    find_dependency(${need})
  endforeach()
  # They are there only for Vulkan.
  find_package(SPIRV-Tools-opt CONFIG QUIET)
  if(SPIRV-Tools-opt_FOUND)
    find_package(glslang CONFIG QUIET)
  endif()
  include("${CMAKE_CURRENT_LIST_DIR}/flopwise-static.cmake")
endif()
