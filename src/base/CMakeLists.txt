hotseat_layer(base dep::xxhash m Threads::Threads)
