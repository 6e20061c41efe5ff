hotseat_layer(profile hotseat_base dep::xxhash dep::zstd)
