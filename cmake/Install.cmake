# The layout is the same under any prefix, and holds no absolute path, so it can be moved. hotseat
# looks for lib/hotseat beside its own folder, whatever the system calls its folder of libraries.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)
set(share ${PROJECT_SOURCE_DIR}/share)

# A library that was found outside the system's folders, as on a cluster, is found there again.
set_target_properties(hotseat PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS hotseat DESTINATION bin)
# These keep their symbols, which name their frames in a profile.
install(DIRECTORY ${HOTSEAT_PRIVATE_DIR} DESTINATION lib USE_SOURCE_PERMISSIONS
	PATTERN hotseat-llvm EXCLUDE PATTERN libhotseat-flang.so EXCLUDE)
if(TARGET hotseat-llvm)
	set_target_properties(hotseat-llvm PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
	install(TARGETS hotseat-llvm hotseat-flang DESTINATION lib/hotseat COMPONENT llvm)
endif()

include(CMakePackageConfigHelpers)
configure_file(${share}/hotseat.pc.in share/hotseat.pc @ONLY)
write_basic_package_version_file(share/hotseatConfigVersion.cmake
	COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES include/hotseat.h include/hotseat.f90 DESTINATION include)
install(FILES ${PROJECT_BINARY_DIR}/share/hotseat.pc DESTINATION share/pkgconfig)
install(FILES ${share}/hotseatConfig.cmake ${PROJECT_BINARY_DIR}/share/hotseatConfigVersion.cmake
	DESTINATION share/cmake/hotseat)
install(DIRECTORY go/ DESTINATION share/hotseat/go PATTERN *_test.go EXCLUDE)

install(FILES ${share}/completion/hotseat.bash DESTINATION share/bash-completion/completions
	RENAME hotseat)
install(FILES ${share}/completion/hotseat.fish DESTINATION share/fish/vendor_completions.d)
# Debian's zsh reads the first under /usr, and every zsh the second under /usr/local.
foreach(folder vendor-completions site-functions)
	install(FILES ${share}/completion/hotseat.zsh DESTINATION share/zsh/${folder} RENAME _hotseat)
endforeach()

set(pages ${PROJECT_BINARY_DIR}/share/man1)
add_custom_command(OUTPUT ${pages}/hotseat.1
	COMMAND ${PROJECT_SOURCE_DIR}/scripts/man-pages $<TARGET_FILE:hotseat> ${pages}
	DEPENDS hotseat scripts/man-pages scripts/man-page.awk VERBATIM)
add_custom_target(man-pages ALL DEPENDS ${pages}/hotseat.1)
install(DIRECTORY ${pages} DESTINATION share/man)
install(FILES README.md LICENSE DESTINATION share/doc/hotseat)
install(FILES model/README.md DESTINATION share/doc/hotseat/model)
install(FILES model/corpus/README.md model/corpus/blocks.md
	DESTINATION share/doc/hotseat/model/corpus)
install(FILES examples/accel.conf DESTINATION share/doc/hotseat/examples)
install(DIRECTORY docs DESTINATION share/doc/hotseat)
