# hotseat maps this itself, so it can have no relocation. It must have unwinding tables.
add_library(hotseat-accel MODULE lookup.c)
target_include_directories(hotseat-accel PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(hotseat-accel PRIVATE -O2 -ffreestanding -fno-stack-protector
	-fvisibility=hidden -fasynchronous-unwind-tables)
target_link_options(hotseat-accel PRIVATE -nostdlib
	"LINKER:-Bsymbolic,--eh-frame-hdr,-z,defs,-z,norelro")
set_target_properties(hotseat-accel PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${HOTSEAT_PRIVATE_DIR})
add_dependencies(hotseat hotseat-accel)
