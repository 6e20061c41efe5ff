/// Both ends of wire/count_launch.h: reading how this engine was started, and starting the next.
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>

struct launch {
	const char *path;
	/// The program, already open, or -1.
	int fd;
	const char *const *arguments;
	/// The program's, without prefixes.
	const char **environment;
	Elf64_auxv_t *auxiliary_vector;
	/// NULL unless another engine started this one.
	const struct rlimit *address_limit;
};

/// Takes main()'s lists, and rearranges the second. Returns false if hotseat did not make them.
bool launch_read(char **arguments, char **environment, struct launch *out);

const char *launch_engine_path(void);

/// Makes the environment for an engine that is to run `path`, or `fd` unless that is -1, with the
/// program's list of variables at `guest_environment`. Returns 0, having set *out to one block
/// that the caller frees, or a negative errno. Needs the lock.
long launch_environment(const char *path, int fd, uint64_t guest_environment, char ***out);
