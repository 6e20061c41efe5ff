/// Indices into the lists of a `struct profile`, as types that cannot be mixed up.
#pragma once

#include <stdint.h>

struct metric_id {
	uint32_t index;
};

struct module_id {
	uint32_t index;
};

struct function_id {
	uint32_t index;
};

struct thread_id {
	uint32_t index;
};

struct frame_id {
	uint32_t index;
};

struct stack_id {
	uint32_t index;
};

struct site_id {
	uint32_t index;
};

struct communicator_id {
	uint32_t index;
};

struct point_id {
	uint32_t index;
};
