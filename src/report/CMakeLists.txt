hotseat_layer(report hotseat_analysis hotseat_symbols dep::xxhash m)
hotseat_layer_folders(report causal html mpi sched trace)

set(script ${PROJECT_SOURCE_DIR}/web/flame.js)
set(style ${PROJECT_SOURCE_DIR}/web/flame.css)
set_source_files_properties(flame_assets.S PROPERTIES
	COMPILE_DEFINITIONS "SCRIPT_PATH=\"${script}\";STYLE_PATH=\"${style}\""
	OBJECT_DEPENDS "${script};${style}")

# The page's script and style are joined from web/page, and their hashes go in its policy.
set(page ${CMAKE_CURRENT_BINARY_DIR}/page)
set(page_files ${page}/page.js ${page}/page.css ${page}/page.js.sha256 ${page}/page.css.sha256)
set(join ${PROJECT_SOURCE_DIR}/cmake/join_page.cmake)
file(GLOB page_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/web/page/*)
add_custom_command(OUTPUT ${page_files}
	COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR}/web/page -DOUT=${page} -P ${join}
	DEPENDS ${page_sources} ${join}
	COMMENT "Joining the page's script and style")
set_source_files_properties(html/assets.S PROPERTIES
	COMPILE_DEFINITIONS
		"SCRIPT_PATH=\"${page}/page.js\";SCRIPT_HASH_PATH=\"${page}/page.js.sha256\";STYLE_PATH=\"${page}/page.css\";STYLE_HASH_PATH=\"${page}/page.css.sha256\""
	OBJECT_DEPENDS "${page_files}")
