hotseat_layer(gnn hotseat_base dep::xxhash m)
