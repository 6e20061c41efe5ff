file(GLOB common CONFIGURE_DEPENDS *.c *.S)
file(GLOB preloaded CONFIGURE_DEPENDS preloaded/*.c preloaded/*.S)
file(GLOB injected CONFIGURE_DEPENDS injected/*.c injected/*.S)

add_library(hotseat-causal MODULE ${common} ${preloaded})
# initfirst: count the visits that other libraries' constructors make.
target_link_options(hotseat-causal PRIVATE -nostartfiles "LINKER:-z,initfirst,-z,now,-z,defs")
target_link_libraries(hotseat-causal PRIVATE ${CMAKE_DL_LIBS} pthread)
set_target_properties(hotseat-causal PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${HOTSEAT_PRIVATE_DIR})

# Flat code, linked at address 0, that runs at any address. So it can have no table of addresses.
add_executable(hotseat-causal-image ${common} ${injected})
set(layout ${CMAKE_CURRENT_SOURCE_DIR}/injected/layout.ld)
target_compile_options(hotseat-causal-image PRIVATE -fPIE -fno-jump-tables)
target_link_options(hotseat-causal-image PRIVATE -nostdlib -static
	"LINKER:-T,${layout},--build-id=none,--no-relax")
set_target_properties(hotseat-causal-image PROPERTIES LINK_DEPENDS ${layout})
add_custom_command(TARGET hotseat-causal-image POST_BUILD
	COMMAND ${CMAKE_COMMAND} -E make_directory ${HOTSEAT_PRIVATE_DIR}
	COMMAND ${CMAKE_OBJCOPY} -O binary -j .text $<TARGET_FILE:hotseat-causal-image>
		${HOTSEAT_PRIVATE_DIR}/hotseat-causal.bin
	BYPRODUCTS ${HOTSEAT_PRIVATE_DIR}/hotseat-causal.bin)

foreach(runtime hotseat-causal hotseat-causal-image)
	target_include_directories(${runtime} PRIVATE ${PROJECT_SOURCE_DIR}/src
		${PROJECT_SOURCE_DIR}/include . ../trace)
	# Listeners and the injected start save only the general registers.
	target_compile_options(${runtime} PRIVATE "$<$<COMPILE_LANGUAGE:C>:-O2;-mgeneral-regs-only>"
		"$<$<COMPILE_LANGUAGE:C>:-ffreestanding;-fno-stack-protector;-fvisibility=hidden>")
endforeach()
add_dependencies(hotseat hotseat-causal hotseat-causal-image)
