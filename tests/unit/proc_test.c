#include "support.h"

#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "target/proc.h"

enum {
	LOOKS = 2000
};

static void *end_at_once(void *unused)
{
	return unused;
}

static void *start_threads(void *unused)
{
	for (pthread_t thread; pthread_create(&thread, NULL, end_at_once, NULL) == 0;)
		pthread_join(thread, NULL);
	return unused;
}

static void a_process_outlives_its_main_thread_and_its_newest(void **state)
{
	(void)state;
	pid_t child = fork();
	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		pthread_t thread;
		pthread_create(&thread, NULL, start_threads, NULL);
		pthread_exit(NULL);
	}
	while (!proc_thread_has_ended(child, child))
		sched_yield();

	size_t mistakes = 0;
	for (size_t i = 0; i < LOOKS; i++)
		mistakes += proc_has_ended(child) ||
			    proc_thread_has_ended(child, proc_living_thread(child));
	kill(child, SIGKILL);
	waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | WNOWAIT);
	assert_true(proc_has_ended(child));
	waitpid(child, NULL, 0);
	assert_int_equal(mistakes, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_process_outlives_its_main_thread_and_its_newest),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
