#include "initial_stack.h"

#include "layout.h"
#include "mappings.h"
#include "memory_calls.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
	/// What the kernel maps below the arguments at first.
	FIRST_STACK_BYTES = 128 * 1024,
	/// Between the stack's lowest address and the other mappings.
	STACK_GUARD_BYTES = 1024 * 1024,
	STACK_ALIGNMENT = 16,
	RANDOM_BYTES = 16,
};

/// The stack as it is filled, from the top down.
struct stack {
	char *top;
};

static uint64_t push(struct stack *stack, const void *bytes, size_t size)
{
	stack->top -= size;
	memcpy(stack->top, bytes, size);
	return (uint64_t)stack->top;
}

static uint64_t push_string(struct stack *stack, const char *text)
{
	return push(stack, text, strlen(text) + 1);
}

static size_t list_length(const char *const *list)
{
	size_t length = 0;
	while (list[length])
		length++;
	return length;
}

/// What the strings and the pointers to them take.
static size_t list_bytes(const char *const *list)
{
	size_t size = 0;
	for (; *list; list++)
		size += strlen(*list) + 1 + sizeof(*list);
	return size;
}

/// Pushes the strings, and makes the list point at the copies.
static uint64_t push_strings(struct stack *stack, const char **list)
{
	for (size_t i = list_length(list); i-- > 0;)
		list[i] = (const char *)push_string(stack, list[i]);
	return (uint64_t)stack->top;
}

/// Each script puts its interpreter and that one's argument in front, and the path takes the
/// place of the first argument. The caller frees the list.
static const char **final_arguments(const struct launch *launch, const struct program *program)
{
	size_t given = list_length(launch->arguments);
	const char **list = calloc(given + 2 * program->script_count + 2, sizeof(*list));
	if (!list)
		return NULL;
	size_t count = 0;
	for (size_t i = program->script_count; i-- > 0;) {
		list[count++] = program->scripts[i].interpreter;
		if (program->scripts[i].argument[0])
			list[count++] = program->scripts[i].argument;
	}
	memcpy(&list[count], launch->arguments, given * sizeof(*list));
	if (program->script_count > 0)
		list[count] = launch->path;
	return list;
}

/// Returns the stack's top, or a negative errno.
static long map_stack(size_t used_bytes, bool executable)
{
	int protection = PROT_READ | PROT_WRITE | (executable ? PROT_EXEC : 0);
	uint64_t size = page_ceiling(used_bytes) + FIRST_STACK_BYTES;
	// The kernel grows this up to RLIMIT_STACK, just as it does its own.
	long start = memory_map(LAYOUT_STACK_TOP - size, size, protection,
				MAP_PRIVATE | MAP_ANONYMOUS | MAP_GROWSDOWN | MAP_FIXED_NOREPLACE,
				-1, 0);
	if (start < 0)
		return start;
	mappings_add((struct mapping){.start = LAYOUT_MAPPINGS_TOP + STACK_GUARD_BYTES,
				      .end = LAYOUT_STACK_TOP,
				      .protection = protection});
	return start + (long)size;
}

/// Turns the engine's auxiliary vector into the program's, and returns its size in bytes.
static size_t adapt_auxiliary_vector(Elf64_auxv_t *vector, const struct loaded_program *loaded,
				     uint64_t path, struct stack *stack)
{
	for (Elf64_auxv_t *entry = vector;; entry++) {
		uint64_t *value = &entry->a_un.a_val;
		switch (entry->a_type) {
		case AT_NULL:
			return (entry + 1 - vector) * sizeof(*entry);
		case AT_PHDR:
			*value = loaded->headers;
			break;
		case AT_PHNUM:
			*value = loaded->header_count;
			break;
		case AT_BASE:
			*value = loaded->interpreter_base;
			break;
		case AT_SYSINFO_EHDR:
			*value = loaded->vdso;
			break;
		case AT_ENTRY:
			*value = loaded->entry;
			break;
		case AT_EXECFN:
			*value = path;
			break;
		case AT_PLATFORM:
			*value = push_string(stack, (const char *)*value);
			break;
		case AT_RANDOM:
			*value = push(stack, (const void *)*value, RANDOM_BYTES);
			break;
		}
	}
}

/// This needs no privilege, but CONFIG_CHECKPOINT_RESTORE. Without it, /proc/self/environ and
/// /proc/self/auxv show the engine's.
static void describe_to_kernel(struct prctl_mm_map *map, const struct loaded_program *loaded)
{
	map->start_code = loaded->image_start;
	map->end_code = map->start_data = map->end_data = loaded->image_end;
	map->start_brk = map->brk = (uint64_t)sbrk(0);
	map->exe_fd = UINT32_MAX;
	prctl(PR_SET_MM, PR_SET_MM_MAP, map, sizeof(*map), 0);
}

static uint64_t fill(const struct launch *launch, const char **arguments,
		     const struct loaded_program *loaded, struct stack stack)
{
	const uint64_t end_mark = 0;
	push(&stack, &end_mark, sizeof(end_mark));
	struct prctl_mm_map map = {0};
	uint64_t path = map.env_end = push_string(&stack, launch->path);
	map.env_start = map.arg_end = push_strings(&stack, launch->environment);
	map.arg_start = push_strings(&stack, arguments);
	stack.top -= (uint64_t)stack.top % STACK_ALIGNMENT;
	map.auxv_size = adapt_auxiliary_vector(launch->auxiliary_vector, loaded, path, &stack);

	uint64_t argument_count = list_length(arguments);
	size_t argument_bytes = (argument_count + 1) * sizeof(char *);
	size_t environment_bytes = (list_length(launch->environment) + 1) * sizeof(char *);
	size_t rest = map.auxv_size + environment_bytes + argument_bytes + sizeof(argument_count);
	stack.top -= ((uint64_t)stack.top - rest) % STACK_ALIGNMENT;
	map.auxv = (__u64 *)push(&stack, launch->auxiliary_vector, map.auxv_size);
	push(&stack, launch->environment, environment_bytes);
	push(&stack, arguments, argument_bytes);
	map.start_stack = push(&stack, &argument_count, sizeof(argument_count));
	describe_to_kernel(&map, loaded);
	return map.start_stack;
}

long initial_stack_build(const struct launch *launch, const struct program *program,
			 const struct loaded_program *loaded)
{
	const char **arguments = final_arguments(launch, program);
	if (!arguments)
		return -ENOMEM;
	long result = map_stack(list_bytes(arguments) + list_bytes(launch->environment),
				loaded->executable_stack);
	if (result >= 0)
		result = (long)fill(launch, arguments, loaded, (struct stack){(char *)result});
	free(arguments);
	return result;
}
