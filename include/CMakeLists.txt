# One copy is for users. The other is for `hotseat build` to put on the compilers' search path: a
# build system that notes that path must not take the public folder for one that needs no -I.
foreach(file hotseat.h hotseat.f90)
	configure_file(${file} ${PROJECT_BINARY_DIR}/include/${file} COPYONLY)
	configure_file(${file} ${HOTSEAT_PRIVATE_DIR}/include/${file} COPYONLY)
endforeach()
