hotseat_layer(base dep::xxhash m)
