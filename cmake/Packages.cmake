# `cpack` in the build folder makes Debian packages: hotseat, and hotseat-llvm for all that reads IR.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The hotseat project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "performance toolkit for parallel and server programs")

set(CPACK_DEBIAN_MAIN_PACKAGE_NAME hotseat)
set(CPACK_DEBIAN_MAIN_DESCRIPTION
	"Traces, samples and counts programs, finds the lines that are worth speeding up,
and optimises a running process. Predicting hot functions needs hotseat-llvm,
accelerating needs BOLT, and parallel jobs need an MPI.")
set(CPACK_DEBIAN_MAIN_PACKAGE_RECOMMENDS
	"hotseat-llvm (= ${PROJECT_VERSION}), bolt-19 | bolt-22, openmpi-bin | mpich, libedit2")

set(CPACK_DEBIAN_LLVM_PACKAGE_NAME hotseat-llvm)
set(CPACK_DEBIAN_LLVM_DESCRIPTION
	"The part of hotseat that reads LLVM's IR, for its commands build, predict,
train and eval.")
set(CPACK_DEBIAN_LLVM_PACKAGE_DEPENDS "hotseat (= ${PROJECT_VERSION}), clang-19")
set(CPACK_DEBIAN_LLVM_PACKAGE_RECOMMENDS flang-19)

include(CPack)
