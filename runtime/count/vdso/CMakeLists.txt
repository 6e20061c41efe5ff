add_library(hotseat-vdso MODULE calls.S)
set(layout ${CMAKE_CURRENT_SOURCE_DIR}/layout.ld)
target_link_options(hotseat-vdso PRIVATE -nostdlib
	"LINKER:-T,${layout},-soname,linux-vdso.so.1,--hash-style=both,--eh-frame-hdr")
set_target_properties(hotseat-vdso PROPERTIES PREFIX "" LINKER_LANGUAGE C LINK_DEPENDS ${layout}
	LIBRARY_OUTPUT_DIRECTORY ${HOTSEAT_PRIVATE_DIR})
add_dependencies(hotseat-count hotseat-vdso)
