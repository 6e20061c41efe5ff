file(GLOB sources CONFIGURE_DEPENDS *.c *.S ../mpi/*.c ../mpi/*.S)
add_library(hotseat-trace MODULE ${sources})
target_include_directories(hotseat-trace PRIVATE ${PROJECT_SOURCE_DIR}/src
	${PROJECT_SOURCE_DIR}/include . ../mpi)
# The hooks run between a caller and its callee, and save only the general registers. So this code
# may neither touch the others nor have the compiler slip in a call to memcpy() that would.
target_compile_options(hotseat-trace PRIVATE "$<$<COMPILE_LANGUAGE:C>:-O2;-mgeneral-regs-only>"
	"$<$<COMPILE_LANGUAGE:C>:-ffreestanding;-fno-stack-protector;-fvisibility=hidden>"
	"$<$<COMPILE_LANGUAGE:C>:-ftls-model=initial-exec;-fasynchronous-unwind-tables>")
# initfirst: patch before any other library's constructor can make a call.
target_link_options(hotseat-trace PRIVATE -nostartfiles "LINKER:-z,initfirst,-z,now,-z,defs")
set_target_properties(hotseat-trace PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${HOTSEAT_PRIVATE_DIR})
add_dependencies(hotseat hotseat-trace)
