#include "sched/further_runs.h"

#include <sys/wait.h>

struct error *further_runs_begin(struct further_runs *further, int *stdin_fd_out)
{
	if (!further->simulate && !further->compare && !further->prepare)
		return NULL;
	return reruns_new(further->prepare, stdin_fd_out, &further->reruns);
}

static struct error *make(const struct further_runs *further, const struct record_ending *ending)
{
	struct error *err = reruns_end_first(further->reruns, ending->supervisor);
	if (err)
		return error_wrap(err, "the program was not run again");
	if (further->compare && ending->processes_left > 0)
		profile_add_warning(
			ending->profile,
			"the comparison leaves out the processes that outlive the program, and "
			"they may disturb later runs; make the program wait for them");
	// The comparison plans by how long the last run took, so it comes first.
	if (further->compare)
		err = compare_run(further->compare, further->reruns, ending->supervisor,
				  ending->profile, ending->writer);
	if (!err && further->simulate)
		err = profile_writer_flush(ending->writer);
	if (!err && further->simulate)
		err = simulate_run(further->simulate, further->reruns, ending->supervisor,
				   ending->profile);
	return err;
}

void further_runs_make(struct further_runs *further, const struct record_ending *ending)
{
	if (!further->simulate && !further->compare)
		return;
	further->has_begun = true;
	AUTO(error_release) struct error *err = make(further, ending);
	if (!err)
		return;
	further->interruption = supervisor_interruption(ending->supervisor);
	further->have_failed = further->interruption == 0;
	profile_add_warning(ending->profile, "%s%s%s", err->message, err->hint ? "; " : "",
			    err->hint ? err->hint : "");
}

int further_runs_status(const struct further_runs *further, int last_status, int own_failure)
{
	if (!further->has_begun)
		return last_status;
	int first_status = reruns_first_status(further->reruns);
	if (further->interruption && first_status == 0)
		return process_shell_status(W_EXITCODE(0, further->interruption));
	if (!further->have_failed)
		return first_status;
	int status = reruns_failed_status(further->reruns);
	if (status == 0)
		status = first_status;
	return status ? status : own_failure;
}

void further_runs_release(struct further_runs *further)
{
	reruns_release(&further->reruns);
}
