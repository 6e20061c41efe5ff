#include "base/own_stack.h"

#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>

enum {
	USUAL_STACK_BYTES = 8 << 20
};

struct call {
	int (*body)(char **argv);
	char **argv;
	sigset_t signal_mask;
	int result;
};

static void *make_call(void *argument)
{
	struct call *call = argument;
	pthread_sigmask(SIG_SETMASK, &call->signal_mask, NULL);
	call->result = call->body(call->argv);
	return NULL;
}

static void widen_stacks_of_threads(void)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, USUAL_STACK_BYTES);
	pthread_setattr_default_np(&attributes);
	pthread_attr_destroy(&attributes);
}

int own_stack_run(int (*body)(char **argv), char **argv)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur >= USUAL_STACK_BYTES)
		return body(argv);

	widen_stacks_of_threads();
	struct call call = {.body = body, .argv = argv};
	// This thread only waits, and must not take signals that the other one blocks to read them.
	sigset_t all;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &call.signal_mask);
	pthread_t thread;
	if (pthread_create(&thread, NULL, make_call, &call) == 0)
		pthread_join(thread, NULL);
	else
		make_call(&call);
	return call.result;
}
