hotseat_layer(report hotseat_analysis hotseat_symbols dep::xxhash m)

set(script ${PROJECT_SOURCE_DIR}/web/flame.js)
set(style ${PROJECT_SOURCE_DIR}/web/flame.css)
set_source_files_properties(flame_assets.S PROPERTIES
	COMPILE_DEFINITIONS "SCRIPT_PATH=\"${script}\";STYLE_PATH=\"${style}\""
	OBJECT_DEPENDS "${script};${style}")
