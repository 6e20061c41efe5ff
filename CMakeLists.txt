cmake_minimum_required(VERSION 3.20)
project(hotseat VERSION 0.1.0 LANGUAGES C ASM)

option(HOTSEAT_WERROR "Treat compiler warnings as errors" OFF)
option(HOTSEAT_SANITIZE "Build the host code with AddressSanitizer and UBSan" OFF)
option(HOTSEAT_FUZZ "Build the libFuzzer targets (needs clang; implies HOTSEAT_SANITIZE)" OFF)
option(BUILD_TESTING "Build the tests, where cmocka is installed" ON)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
	message(FATAL_ERROR "hotseat runs on x86-64 Linux only")
endif()
if(NOT CMAKE_BUILD_TYPE)
	set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

include(cmake/Flags.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

add_subdirectory(runtime/trace)
add_subdirectory(src)
add_subdirectory(llvm)
add_subdirectory(runtime/capture)

if(BUILD_TESTING)
	enable_testing()
	add_subdirectory(tests)
endif()
