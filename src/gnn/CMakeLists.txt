hotseat_layer(gnn hotseat_base dep::xxhash m)
# Without fused multiply-adds, the AVX2 loops and the plain ones round alike.
target_compile_options(hotseat_gnn PRIVATE -O3 -ffp-contract=off -fno-trapping-math)

set(weights ${PROJECT_SOURCE_DIR}/model/weights)
set_source_files_properties(builtin.S PROPERTIES
	COMPILE_DEFINITIONS "WEIGHTS_PATH=\"${weights}\"" OBJECT_DEPENDS ${weights})
