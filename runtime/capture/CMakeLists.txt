add_library(hotseat-capture MODULE intercept.c)
target_include_directories(hotseat-capture PRIVATE ${PROJECT_SOURCE_DIR}/src)
# initfirst: a compiler is replaced before its own libraries spend time on starting.
target_link_options(hotseat-capture PRIVATE -Wl,-z,initfirst)
set_target_properties(hotseat-capture PROPERTIES
	C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${HOTSEAT_PRIVATE_DIR})
add_dependencies(hotseat hotseat-capture)
