hotseat_layer(accel hotseat_sample hotseat_target hotseat_symbols dep::jansson dep::xxhash m)
file(GLOB live_sources CONFIGURE_DEPENDS live/*.c)
target_sources(hotseat_accel PRIVATE ${live_sources})

set(template ${PROJECT_SOURCE_DIR}/examples/accel.conf)
set_source_files_properties(config_template.S PROPERTIES
	COMPILE_DEFINITIONS "TEMPLATE_PATH=\"${template}\""
	OBJECT_DEPENDS ${template})
