include("${CMAKE_CURRENT_LIST_DIR}/flopwise-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/flopwise-export.cmake")
