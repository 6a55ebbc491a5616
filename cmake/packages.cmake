# What `cmake --install` and `cpack` deliver.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# It rises only when a program built against an earlier release could not run; see docs/install.md.
set_target_properties(flopwise PROPERTIES SOVERSION 1)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/flopwise)
install(TARGETS flopwise EXPORT flopwise INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS flopwise_static EXPORT static INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT static NAMESPACE flopwise:: FILE flopwise-static.cmake DESTINATION ${config_folder})
# `cmake --install` builds nothing, and `all` may take in the tests.
add_custom_target(flopwise_installable DEPENDS flopwise flopwise_static)
if(FLOPWISE_CLI)
  install(TARGETS flopwise_cli)
  add_dependencies(flopwise_installable flopwise_cli)
endif()

# Installs what the command prints with those arguments.
function(install_printed name folder)
  set(file ${PROJECT_BINARY_DIR}/printed/${name})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/printed)
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:flopwise_cli>\" ${ARGN}
                                OUTPUT_FILE \"${file}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${file} DESTINATION ${folder})
endfunction()
if(FLOPWISE_CLI AND NOT CMAKE_CROSSCOMPILING)
  install_printed(flopwise.1 ${CMAKE_INSTALL_MANDIR}/man1 man-page)
  install_printed(flopwise ${CMAKE_INSTALL_DATADIR}/bash-completion/completions "completion bash")
  install_printed(flopwise.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d "completion fish")
endif()

install(DIRECTORY include/ TYPE INCLUDE)
install(DIRECTORY docs examples TYPE DOC PATTERN CMakeLists.txt EXCLUDE)
install(FILES README.md LICENSE THIRD_PARTY_NOTICES TYPE DOC)
# Debian looks for both under this name.
file(READ LICENSE licence)
file(READ THIRD_PARTY_NOTICES notices)
file(WRITE ${PROJECT_BINARY_DIR}/copyright "${licence}\n${notices}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS LICENSE THIRD_PARTY_NOTICES)
install(FILES ${PROJECT_BINARY_DIR}/copyright TYPE DOC)
install(EXPORT flopwise NAMESPACE flopwise:: FILE flopwise-targets.cmake DESTINATION ${config_folder})
file(RELATIVE_PATH command_folder ${CMAKE_INSTALL_FULL_LIBDIR}/cmake/flopwise ${CMAKE_INSTALL_FULL_BINDIR})
configure_file(cmake/flopwise-export.cmake flopwise-export.cmake @ONLY)
install(FILES cmake/flopwise-config.cmake ${PROJECT_BINARY_DIR}/flopwise-export.cmake DESTINATION ${config_folder})
write_basic_package_version_file(flopwise-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/flopwise-config-version.cmake DESTINATION ${config_folder})

# It finds the rest from its own place, so that the prefix can be chosen late, or moved.
foreach(kind LIBDIR INCLUDEDIR)
  file(RELATIVE_PATH ${kind} ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_${kind}})
endforeach()
configure_file(cmake/flopwise.pc.in flopwise.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/flopwise.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The flopwise authors")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libllvm19 | libllvm18 | libllvm17 | libllvm16 | libllvm15")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libopenblas0, libvulkan1, ocl-icd-libopencl1, libegl1")
  set(CPACK_PACKAGE_DESCRIPTION "A library and a command that compile one numeric function for the CPU or any GPU.")
  include(CPack)
endif()
