# hotseat-llvm, the one program that links libLLVM. Without LLVM 19 it is left out, and the commands
# that need it say what to install.
find_program(LLVM_CONFIG NAMES llvm-config-19 llvm-config)
if(LLVM_CONFIG)
	foreach(query version includedir libdir)
		execute_process(COMMAND ${LLVM_CONFIG} --${query}
			OUTPUT_VARIABLE llvm_${query} OUTPUT_STRIP_TRAILING_WHITESPACE)
	endforeach()
	find_library(LLVM_LIBRARY NAMES LLVM-19 LLVM PATHS ${llvm_libdir} NO_DEFAULT_PATH)
endif()
if(NOT llvm_version MATCHES "^19[.]" OR NOT LLVM_LIBRARY
		OR NOT EXISTS ${llvm_includedir}/llvm-c/Core.h)
	message(STATUS "hotseat-llvm is left out: install llvm-19-dev")
	return()
endif()

enable_language(CXX)
file(GLOB sources CONFIGURE_DEPENDS *.c *.cc)
add_executable(hotseat-llvm ${sources})
target_include_directories(hotseat-llvm SYSTEM PRIVATE ${llvm_includedir})
target_link_libraries(hotseat-llvm PRIVATE hotseat_ir hotseat_symbols ${LLVM_LIBRARY})
set_target_properties(hotseat-llvm PROPERTIES
	CXX_STANDARD 17 RUNTIME_OUTPUT_DIRECTORY ${HOTSEAT_PRIVATE_DIR})
add_dependencies(hotseat hotseat-llvm)

add_subdirectory(flang_plugin)
