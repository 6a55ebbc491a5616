add_executable(benchmark_maps main.cpp race.cpp workloads.cpp resident.cpp cpu.cpp cuda.cpp other_gpus.cpp
               host_arrays.cpp)
compile_by_folder(benchmark_maps)
target_link_libraries(benchmark_maps PRIVATE flopwise_core)

add_executable(benchmark_matmul matmul.cpp race.cpp)
target_link_libraries(benchmark_matmul PRIVATE flopwise_core)
