hotseat_layer(symbols hotseat_base hotseat_profile dep::deflate dep::dw dep::elf dep::iberty dep::lzma dep::zstd
	dep::zydis ${CMAKE_DL_LIBS})
hotseat_layer_folders(symbols unwinding)
