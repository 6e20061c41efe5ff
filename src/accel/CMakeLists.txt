hotseat_layer(accel hotseat_sample hotseat_target hotseat_symbols dep::jansson dep::xxhash m)
hotseat_layer_folders(accel live rewriting)

set(template ${PROJECT_SOURCE_DIR}/examples/accel.conf)
set_source_files_properties(config_template.S PROPERTIES
	COMPILE_DEFINITIONS "TEMPLATE_PATH=\"${template}\""
	OBJECT_DEPENDS ${template})
