#include "cli/job_output.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/message.h"
#include "wire/trace_session.h"

struct error *job_output_open(const char *path, struct job_output *out)
{
	*out = (struct job_output){.job = job_detect(), .path = path};
	struct stat info;
	if (!out->job.is_parallel || (stat(path, &info) == 0 && S_ISCHR(info.st_mode)))
		return NULL;
	struct rank_request request = {.job_id = out->job.id,
				       .rank = out->job.rank,
				       .is_anonymous = out->job.is_anonymous};
	struct error *err = job_directory_join(path, request, &out->place);
	if (!err)
		out->path = out->place.file;
	return err;
}

void job_output_release(struct job_output *output)
{
	rank_place_release(&output->place);
}

static void print_closing(const struct job_output *output, const string_list *warnings)
{
	for (size_t i = 0; warnings && i < warnings->count; i++)
		message_warn(error_new("rank %u: %s", output->job.rank, warnings->items[i]));
	AUTO(memory_release) char *word = text_shell_word(output->place.directory);
	message_note("each rank writes a file in %s%s; see `hotseat report %s`",
		     output->place.directory,
		     output->place.is_numbered ? ", beside an earlier run" : "", word);
}

void job_output_close(const struct job_output *output, const string_list *warnings, int exit_status,
		      bool is_quiet)
{
	if (!is_quiet && output->place.directory && job_directory_note_end(&output->place))
		print_closing(output, warnings);
	if (exit_status != 0)
		clock_sleep_ns(SESSION_FILE_LAG_NS);
}
