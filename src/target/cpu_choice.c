#include "target/cpu_choice.h"

#include "base/file.h"

/// A core goes by the number of its first CPU.
static int core_of(const char *cpu_folder, int cpu)
{
	AUTO(memory_release)
	char *path = string_format("%s/cpu%d/topology/thread_siblings_list", cpu_folder, cpu);
	AUTO(buffer_release) struct buffer siblings = {0};
	AUTO(error_release) struct error *err = file_read(path, &siblings);
	long first = err || siblings.size == 0 ? cpu : strtol(buffer_text(&siblings), NULL, 10);
	return first >= 0 && first < CPU_SETSIZE ? (int)first : cpu;
}

struct cpu_choice cpu_choose(const char *cpu_folder, const cpu_set_t *allowed, size_t count)
{
	struct cpu_choice choice = {0};
	cpu_set_t cores = {0};
	for (int cpu = CPU_SETSIZE - 1; cpu >= 0 && count > 0; cpu--) {
		if (!CPU_ISSET(cpu, allowed))
			continue;
		int core = core_of(cpu_folder, cpu);
		if (CPU_ISSET(core, &cores))
			continue;
		CPU_SET(core, &cores);
		CPU_SET(cpu, &choice.cpus);
		count--;
	}
	for (int cpu = CPU_SETSIZE - 1; cpu >= 0 && count > 0; cpu--) {
		if (!CPU_ISSET(cpu, allowed) || CPU_ISSET(cpu, &choice.cpus))
			continue;
		CPU_SET(cpu, &choice.cpus);
		choice.shares_cores = true;
		count--;
	}
	return choice;
}
