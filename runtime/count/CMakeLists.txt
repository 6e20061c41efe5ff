file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c os/*.S)
add_executable(hotseat-count ${sources})
target_include_directories(hotseat-count PRIVATE ${PROJECT_SOURCE_DIR}/src
	${PROJECT_SOURCE_DIR}/include . ../trace)
# Some of this code runs while fs, through which the stack protector reads, is the program's.
target_compile_options(hotseat-count PRIVATE -fPIE
	"$<$<COMPILE_LANGUAGE:C>:-O2;-fno-stack-protector>")
# The engine lies where no program does, which leaves the usual addresses to the program.
target_link_options(hotseat-count PRIVATE -pie "LINKER:-Ttext-segment=0x7ef000000000,-z,now")
target_link_libraries(hotseat-count PRIVATE dep::zydis)
set_target_properties(hotseat-count PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${HOTSEAT_PRIVATE_DIR})
add_dependencies(hotseat hotseat-count)
add_subdirectory(vdso)
