#include "request.h"

#include <sys/stat.h>

#include "session.h"

#define OWN_EXECUTABLE "/proc/self/exe"

static struct plan_request *claim_request(void)
{
	while (session_is_open()) {
		for (size_t i = 0; i < MAX_REQUESTS; i++) {
			struct plan_request *request = &session->requests[i];
			uint32_t free = REQUEST_FREE;
			if (atomic_compare_exchange_strong(&request->state, &free, REQUEST_CLAIMED))
				return request;
		}
		kernel_wait(&session->requests[0].state, session->requests[0].state);
	}
	return NULL;
}

/// Copies as much as fits, and terminates it.
static void copy_text(char *to, size_t size, const char *from)
{
	size_t length = 0;
	for (; length + 1 < size && from[length]; length++)
		to[length] = from[length];
	to[length] = '\0';
}

static void locate_executable(char *path)
{
	long length = KERNEL_CALL(SYS_readlink, OWN_EXECUTABLE, path, PATH_MAX - 1);
	path[length > 0 ? length : 0] = '\0';
	for (const char *character = path; *character; character++)
		if (*character == '/')
			copy_text(program_name, sizeof(program_name), character + 1);
}

static void locate_library(char *path, const char *name)
{
	// getcwd() counts the terminator, whose place the slash takes.
	long length = *name == '/' ? 0 : KERNEL_CALL(SYS_getcwd, path, PATH_MAX - 1);
	if (length > 0)
		path[length - 1] = '/';
	else
		length = 0;
	copy_text(path + length, PATH_MAX - length, name);
}

/// Returns false for a module without a file, such as the vDSO.
static bool describe_module(struct plan_request *request, const struct link_map *module)
{
	bool is_executable = module->l_name[0] == '\0';
	if (is_executable)
		locate_executable(request->path);
	else
		locate_library(request->path, module->l_name);

	struct stat file;
	file.st_dev = 0;
	file.st_ino = 0;
	if (KERNEL_CALL(SYS_stat, is_executable ? OWN_EXECUTABLE : module->l_name, &file) != 0)
		return false;
	request->pid = session_process_is_foreign() ? 0 : (int32_t)KERNEL_CALL(SYS_getpid);
	request->device = file.st_dev;
	request->inode = file.st_ino;
	request->dynamic_elf_vaddr = (uintptr_t)module->l_ld - module->l_addr;
	return true;
}

static const struct plan_answer no_answer = {.segment = NO_SEGMENT, .module = UINT32_MAX};

static struct plan_answer ask(struct plan_request *request)
{
	request->state = REQUEST_ASKED;
	session_ring_doorbell();
	while (request->state != REQUEST_ANSWERED) {
		if (!session_is_open())
			return no_answer;
		kernel_wait(&request->state, REQUEST_ASKED);
	}
	return request->answer;
}

struct plan_answer request_plan(const struct link_map *module)
{
	struct plan_request *request = claim_request();
	if (!request)
		return no_answer;
	struct plan_answer answer = describe_module(request, module) ? ask(request) : no_answer;
	request->state = REQUEST_FREE;
	return answer;
}
