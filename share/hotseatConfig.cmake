# For find_package(hotseat). Link hotseat::annotations to get hotseat.h. Fortran programs add
# ${hotseat_FORTRAN_SOURCE} to their sources.
get_filename_component(hotseat_INCLUDE_DIR "${CMAKE_CURRENT_LIST_DIR}/../../../include" ABSOLUTE)
get_filename_component(hotseat_EXECUTABLE "${CMAKE_CURRENT_LIST_DIR}/../../../bin/hotseat" ABSOLUTE)
set(hotseat_FORTRAN_SOURCE "${hotseat_INCLUDE_DIR}/hotseat.f90")

if(NOT TARGET hotseat::annotations)
	add_library(hotseat::annotations INTERFACE IMPORTED)
	set_target_properties(hotseat::annotations PROPERTIES
		INTERFACE_INCLUDE_DIRECTORIES "${hotseat_INCLUDE_DIR}")
endif()
