/// The directory of the images that `hotseat accel` has loaded into a process. hotseat writes it,
/// while all threads are stopped, and runtime/accel answers unwinders from it.
#pragma once

#include <elf.h>
#include <stdint.h>

#define ACCEL_RUNTIME_FILE "libhotseat-accel.so"
#define ACCEL_DIRECTORY_SYMBOL "hotseat_accel_directory"
#define ACCEL_FIND_OBJECT_SYMBOL "hotseat_accel_find_object"
#define ACCEL_ITERATE_HEADERS_SYMBOL "hotseat_accel_iterate_headers"
/// Changes with the layout.
#define ACCEL_DIRECTORY_MAGIC UINT64_C(0x316c656363616f68)

enum {
	ACCEL_MOST_IMAGES = 4096,
	ACCEL_MOST_HEADERS = 8,
	ACCEL_PATH_BYTES = 512,
};

/// The functions through which unwinders find a module's tables.
enum accel_lookup {
	ACCEL_FIND_OBJECT,
	ACCEL_ITERATE_HEADERS,
	ACCEL_LOOKUP_COUNT,
};

// Addresses are those of run time.

/// The public part of a struct link_map.
struct accel_link {
	uint64_t load_bias;
	uint64_t name;
	uint64_t dynamic;
	uint64_t next;
	uint64_t previous;
};

/// glibc's struct r_debug_extended: a namespace of modules, as debuggers read it.
struct accel_namespace {
	uint64_t version;
	uint64_t first_link;
	uint64_t breakpoint;
	uint64_t state;
	uint64_t loader_base;
	uint64_t next;
};

struct accel_listing {
	struct accel_link link;
	uint64_t start;
	uint64_t end;
	uint64_t eh_frame_header;
	uint64_t header_count;
	Elf64_Phdr headers[ACCEL_MOST_HEADERS];
	char path[ACCEL_PATH_BYTES];
};

struct accel_directory_header {
	/// Set once the rest of the runtime is in place.
	uint64_t magic;
	/// The C library's own functions, or 0.
	uint64_t lookups[ACCEL_LOOKUP_COUNT];
	/// Listings below this count are complete, and only their links change.
	uint64_t count;
	struct accel_namespace debugger_view;
	/// Debuggers take the first module of a list for the program, and skip it.
	struct accel_link placeholder;
};

struct accel_directory {
	struct accel_directory_header header;
	/// The first is the runtime itself.
	struct accel_listing listings[ACCEL_MOST_IMAGES];
};
