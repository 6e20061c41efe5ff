# Every folder is a layer. The command line comes last, as it links all the others.
file(GLOB layers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
list(TRANSFORM layers REPLACE "/CMakeLists.txt$" "")
list(REMOVE_ITEM layers cli)
foreach(layer IN LISTS layers ITEMS cli)
	add_subdirectory(${layer})
endforeach()
