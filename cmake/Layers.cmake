# Makes the sources of the current folder the static library hotseat_NAME, linked to the rest of
# the arguments.
function(hotseat_layer name)
	file(GLOB sources CONFIGURE_DEPENDS *.c *.S)
	add_library(hotseat_${name} STATIC ${sources})
	target_link_libraries(hotseat_${name} PUBLIC hotseat_host ${ARGN})
	set_property(GLOBAL APPEND PROPERTY HOTSEAT_LAYERS hotseat_${name})
endfunction()

# Adds the sources of some of the current folder's subfolders to its layer.
function(hotseat_layer_folders name)
	foreach(folder IN LISTS ARGN)
		file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c ${folder}/*.S)
		target_sources(hotseat_${name} PRIVATE ${sources})
	endforeach()
endfunction()
