hotseat_layer(formats hotseat_profile hotseat_symbols dep::iberty dep::z dep::zstd dep::jansson m)
hotseat_layer_folders(formats import archive perf trace_events)

# The static library is preferred, as it costs hotseat's start nothing.
find_path(otf2_INCLUDE_DIR otf2/otf2.h)
find_library(otf2_LIBRARY NAMES libotf2.a otf2)
if(HOTSEAT_OTF2 AND otf2_INCLUDE_DIR AND otf2_LIBRARY)
	hotseat_layer_folders(formats otf2)
	target_include_directories(hotseat_formats SYSTEM PRIVATE ${otf2_INCLUDE_DIR})
	target_link_libraries(hotseat_formats PRIVATE ${otf2_LIBRARY})
	target_compile_definitions(hotseat_formats PUBLIC HOTSEAT_HAS_OTF2)
elseif(HOTSEAT_OTF2)
	message(STATUS "Export to OTF2 is left out: install libotf2-trace-dev")
endif()
