# What a wheel holds beside the Python files. They all lie in the package's folder.
set(places ${origin})
if(LINUX)
  # Where NVIDIA's wheels have NVRTC and cuBLAS, for CUDA 13 and 12.
  list(APPEND places $ORIGIN/../nvidia/cu13/lib $ORIGIN/../nvidia/cuda_nvrtc/lib $ORIGIN/../nvidia/cublas/lib)
endif()
set_target_properties(_core flopwise_cli PROPERTIES INSTALL_RPATH "${places}" INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS _core flopwise_cli flopwise_llvm DESTINATION flopwise)
install(FILES packaging/_flopwise_command.py DESTINATION .)
