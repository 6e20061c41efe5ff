set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Assertions stay on: they guard our own mistakes, and a wrong answer is worse than none.
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")
set(CMAKE_C_FLAGS_RELEASE "-O2")

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla
	"$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
if(HOTSEAT_WERROR)
	add_compile_options(-Werror)
endif()

# What every target that runs outside the measured program is built with.
add_library(hotseat_host INTERFACE)
target_include_directories(hotseat_host INTERFACE ${PROJECT_SOURCE_DIR}/src
	${PROJECT_SOURCE_DIR}/include)
target_link_options(hotseat_host INTERFACE -Wl,--as-needed)
if(HOTSEAT_SANITIZE OR HOTSEAT_FUZZ)
	# -O1 compiles much sooner, and the sanitizers see more.
	target_compile_options(hotseat_host INTERFACE -O1
		-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
	target_link_options(hotseat_host INTERFACE -fsanitize=address,undefined)
endif()
if(HOTSEAT_FUZZ)
	target_compile_options(hotseat_host INTERFACE -fsanitize=fuzzer-no-link)
	target_link_options(hotseat_host INTERFACE -fsanitize=fuzzer-no-link -fuse-ld=lld)
endif()

# The build tree has the layout of an installation, so the program runs in place.
set(HOTSEAT_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(HOTSEAT_PRIVATE_DIR ${PROJECT_BINARY_DIR}/lib/hotseat)
