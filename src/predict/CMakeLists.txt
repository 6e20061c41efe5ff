hotseat_layer(predict hotseat_gnn hotseat_ir hotseat_symbols dep::jansson dep::xxhash m Threads::Threads)
