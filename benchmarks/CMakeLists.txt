find_package(OpenMP COMPONENTS CXX)
if(NOT OpenMP_FOUND)
  message(STATUS "Building without the benchmarks, for want of OpenMP")
  return()
endif()

# Only this file gets -ffast-math, and the link does not, so the process keeps its subnormals.
add_library(compiler_peers OBJECT compiler_peers.cpp)
target_compile_options(compiler_peers PRIVATE -O3 -ffast-math -march=native)
target_link_libraries(compiler_peers PUBLIC OpenMP::OpenMP_CXX)

add_executable(benchmark_maps main.cpp race.cpp workloads.cpp resident.cpp cpu.cpp cuda.cpp other_gpus.cpp
               host_arrays.cpp)
compile_by_folder(benchmark_maps)
target_compile_definitions(benchmark_maps PRIVATE KERNEL_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(benchmark_maps PRIVATE compiler_peers flopwise_core)

add_executable(benchmark_matmul matmul.cpp race.cpp)
target_link_libraries(benchmark_matmul PRIVATE flopwise_core)
