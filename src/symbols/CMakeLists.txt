hotseat_layer(symbols hotseat_base dep::dw dep::elf dep::iberty dep::zydis)
