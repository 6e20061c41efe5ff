/// The values of a PAYLOAD_OPENMP: a thread's step in one run of a parallel region.
#pragma once

/// Each comes inside the region that it is about: a parallel region, a barrier or a task.
enum openmp_step {
	OPENMP_FORK,
	OPENMP_JOIN,
	OPENMP_WORK_BEGIN,
	OPENMP_WORK_END,
	OPENMP_BARRIER_END,
	OPENMP_TASK_END,
	OPENMP_STEP_COUNT,
};

enum openmp_value {
	OPENMP_VALUE_STEP,
	OPENMP_VALUE_INSTANCE,
	OPENMP_VALUE_MEMBER,
	OPENMP_VALUE_SIZE,
	OPENMP_VALUE_COUNT,
};
