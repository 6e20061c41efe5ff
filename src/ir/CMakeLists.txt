hotseat_layer(ir hotseat_base dep::iberty dep::xxhash dep::zstd)
