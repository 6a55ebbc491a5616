add_executable(benchmark_maps main.cpp race.cpp workloads.cpp resident.cpp cpu.cpp cuda.cpp other_gpus.cpp
               host_arrays.cpp)
compile_by_folder(benchmark_maps)
# A peer's loop takes twice as long where it happens to straddle a cache line.
target_compile_options(benchmark_maps PRIVATE -falign-loops=64)
target_link_libraries(benchmark_maps PRIVATE flopwise_core)

add_executable(benchmark_matmul matmul.cpp race.cpp)
target_link_libraries(benchmark_matmul PRIVATE flopwise_core)
