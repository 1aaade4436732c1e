# The library, its header, the files that let CMake and pkg-config find it, and its terms.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/speechcodec)

set_target_properties(speechcodec PROPERTIES SOVERSION 0)
install(TARGETS speechcodec EXPORT speechcodec INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES src/codec/speechcodec.h TYPE INCLUDE)
install(EXPORT speechcodec NAMESPACE speechcodec:: FILE speechcodec-config.cmake
  DESTINATION ${package_folder})
write_basic_package_version_file(speechcodec-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/speechcodec-config-version.cmake" DESTINATION ${package_folder})

# Its paths are relative to itself, so that they hold under any prefix.
file(RELATIVE_PATH to_headers "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig"
  "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/speechcodec.pc.in speechcodec.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/speechcodec.pc" DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES LICENSE models/builtin/CARD.md TYPE DOC)
