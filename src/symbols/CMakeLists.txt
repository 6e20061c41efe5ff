hotseat_layer(symbols hotseat_base dep::deflate dep::dw dep::elf dep::iberty dep::lzma dep::zstd
	dep::zydis ${CMAKE_DL_LIBS})
