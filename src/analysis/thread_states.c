#include "analysis/thread_states.h"

#include <string.h>

#include "base/text.h"
#include "profile/facts.h"
#include "profile/ranks.h"

static const char *const blocking_functions[] = {
	"accept",
	"accept4",
	"clock_nanosleep",
	"epoll_pwait",
	"epoll_wait",
	"nanosleep",
	"pause",
	"poll",
	"ppoll",
	"pselect",
	"pthread_barrier_wait",
	"pthread_cond_clockwait",
	"pthread_cond_timedwait",
	"pthread_cond_wait",
	"pthread_join",
	"select",
	"sem_timedwait",
	"sem_wait",
	"sigsuspend",
	"sigwait",
	"sleep",
	"usleep",
	"wait4",
	"waitpid",
};

enum thread_state thread_state_in(const struct profile *profile, struct function_id id)
{
	if (function_is_mpi(profile, id))
		return STATE_MPI;
	const char *region = profile_text(profile, FACT_OF_FUNCTION, id.index, FACT_REGION);
	if (region)
		return strcmp(region, REGION_LABEL_OMP_BARRIER) == 0 ? STATE_BARRIER
								     : STATE_WORKING;
	const struct function *function = &profile->functions.items[id.index];
	if (module_is_program(&profile->modules.items[function->module.index]))
		return STATE_WORKING;
	// The C library has aliases such as __nanosleep.
	const char *name = function->name + strspn(function->name, "_");
	return TEXT_IS_ONE_OF(name, blocking_functions) ? STATE_BLOCKED : STATE_WORKING;
}
