hotseat_layer(target hotseat_profile hotseat_symbols dep::zydis Threads::Threads)
