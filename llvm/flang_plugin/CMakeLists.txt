# flang loads this, and provides the LLVM that it calls.
add_library(hotseat-flang MODULE patch_points.cc)
target_include_directories(hotseat-flang SYSTEM PRIVATE ${llvm_includedir})
# It does next to nothing, and LLVM's headers take long to optimise and describe.
target_compile_options(hotseat-flang PRIVATE -O0 -g0 -fno-rtti -fvisibility-inlines-hidden)
set_target_properties(hotseat-flang PROPERTIES
	CXX_STANDARD 17 LIBRARY_OUTPUT_DIRECTORY ${HOTSEAT_PRIVATE_DIR})
add_dependencies(hotseat hotseat-flang)
