#include "count/conditions.h"

#include <cpuid.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "profile/facts.h"

/// The three leaves of CPUID with the processor's name.
#define FIRST_NAME_LEAF 0x80000002
enum {
	NAME_LEAVES = 3,
	LEAF_WORDS = 4,
};

static char *describe_native_cpu(void)
{
	unsigned words[NAME_LEAVES * LEAF_WORDS + 1] = {0};
	for (size_t i = 0; i < NAME_LEAVES; i++) {
		unsigned *leaf = &words[i * LEAF_WORDS];
		__get_cpuid(FIRST_NAME_LEAF + i, &leaf[0], &leaf[1], &leaf[2], &leaf[3]);
	}
	const char *name = (const char *)words;
	return string_format("native (%s)", name + strspn(name, " "));
}

/// The loader and getenv() walk it, and it moves the stack.
static char *describe_environment(void)
{
	size_t count = 0;
	size_t size = 0;
	for (; environ && environ[count]; count++)
		size += strlen(environ[count]) + 1;
	return string_format("%s variable%s in %s bytes", text_count(count).text,
			     text_plural(count), text_count(size).text);
}

/// The C library buffers each kind in its own way.
static const char *describe_stream(int fd)
{
	struct stat info;
	if (fcntl(fd, F_GETFD) != 0 || fstat(fd, &info) != 0)
		return "closed";
	if (isatty(fd))
		return "a terminal";
	if (S_ISREG(info.st_mode))
		return "a file";
	return S_ISCHR(info.st_mode) ? "a device" : "a pipe";
}

void conditions_describe(struct profile *profile, bool is_cpu_native)
{
	AUTO(memory_release)
	char *cpu = is_cpu_native ? describe_native_cpu() : string_copy("fixed");
	AUTO(memory_release) char *environment = describe_environment();
	profile_set_text(profile, FACT_CONDITION "processor", cpu);
	profile_set_text(profile, FACT_CONDITION "environment", environment);
	profile_set_text(profile, FACT_CONDITION "standard output", describe_stream(STDOUT_FILENO));
}
