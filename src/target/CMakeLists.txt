hotseat_layer(target hotseat_symbols dep::zydis Threads::Threads)
