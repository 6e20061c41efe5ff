add_library(hotseat-fortran STATIC annotations.c)
target_include_directories(hotseat-fortran PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(hotseat-fortran PROPERTIES POSITION_INDEPENDENT_CODE ON
	C_VISIBILITY_PRESET hidden ARCHIVE_OUTPUT_DIRECTORY ${HOTSEAT_PRIVATE_DIR})
add_dependencies(hotseat hotseat-fortran)
