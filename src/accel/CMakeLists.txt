hotseat_layer(accel hotseat_sample hotseat_target hotseat_symbols)
file(GLOB live_sources CONFIGURE_DEPENDS live/*.c)
target_sources(hotseat_accel PRIVATE ${live_sources})
add_dependencies(hotseat_accel hotseat-accel)
