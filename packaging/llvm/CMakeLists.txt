# libflopwise-llvm: of LLVM's archives, only what the functions in llvm_api.h can reach.
set(api ${PROJECT_SOURCE_DIR}/src/devices/cpu/llvm_api.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${api})
file(READ ${api} declarations)
string(REGEX MATCHALL "X\\(LLVM[A-Za-z]+" functions "${declarations}")
list(TRANSFORM functions REPLACE "X\\(" "")
set(architecture AArch64)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(architecture X86)
endif()
foreach(part TargetInfo Target TargetMC AsmPrinter)
  list(APPEND functions LLVMInitialize${architecture}${part})
endforeach()

execute_process(COMMAND ${LLVM_CONFIG} --includedir
  OUTPUT_VARIABLE llvm_headers OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
separate_arguments(llvm_archives UNIX_COMMAND "${llvm_archives}")

add_library(flopwise_llvm MODULE passes.cpp)
set_target_properties(flopwise_llvm PROPERTIES OUTPUT_NAME flopwise-llvm)
target_include_directories(flopwise_llvm SYSTEM PRIVATE ${llvm_headers})
# LLVM may have been built without it.
target_compile_options(flopwise_llvm PRIVATE -fno-rtti)
target_link_libraries(flopwise_llvm PRIVATE
  ${llvm_archives} ZLIB::ZLIB ${ZSTD_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})
foreach(user flopwise flopwise_static flopwise_cli)
  if(TARGET ${user})
    add_dependencies(${user} flopwise_llvm)
  endif()
endforeach()

# It exports nothing else, so it cannot clash with another LLVM in the process, such as Mesa's.
if(APPLE)
  list(TRANSFORM functions REPLACE ".+" "LINKER:-u,_\\0,-exported_symbol,_\\0")
  target_link_options(flopwise_llvm PRIVATE ${functions} LINKER:-dead_strip,-x)
else()
  file(CONFIGURE OUTPUT exports.map CONTENT "{ global: ${functions}; local: *; };")
  list(TRANSFORM functions PREPEND LINKER:--undefined=)
  target_link_options(flopwise_llvm PRIVATE ${functions}
    LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map,--gc-sections,--as-needed,-z,defs,-s)
endif()
