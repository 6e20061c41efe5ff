#include "accel/rewriting/bolt.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

#define INSTALL_HINT \
	"install it, as with: sudo apt install bolt-19; or set " BOLT_VARIABLE " to its llvm-bolt"

enum {
	OLDEST_VERSION = 19,
	NEWEST_VERSION_SOUGHT = 30,
	/// Any lower, and a program that keeps all CPUs busy would leave BOLT next to no time.
	NICENESS = 10,
	SIGNAL_STATUS_BASE = 128,
	LONGEST_COMPLAINT_BYTES = 300,
	DECIMAL = 10,
};

static struct error *try_program(const char *name, struct bolt *out)
{
	AUTO(memory_release) char *found = NULL;
	struct error *err = process_find(name, &found);
	if (err)
		return err;
	// BOLT looks for its library beside the path that it was started by.
	AUTO(memory_release) char *path = realpath(found, NULL);
	if (!path)
		return error_errno("cannot run %s", found);

	AUTO(process_output_release) struct process_output output = {0};
	char *argv[] = {path, "--version", NULL};
	if ((err = process_capture(&(struct process_options){.argv = argv}, &output)))
		return err;
	static const char label[] = "LLVM version ";
	const char *version = strstr(buffer_text(&output.standard_output), label);
	const char *complaint = buffer_text(&output.standard_error);
	if (!version && output.status != 0 && *complaint)
		return error_new("%s does not run: %.*s", found, (int)strcspn(complaint, "\n"),
				 complaint);
	if (!version)
		return error_new("%s does not say that it is BOLT, when asked for --version",
				 found);
	unsigned major = strtoul(version + strlen(label), NULL, DECIMAL);
	if (major < OLDEST_VERSION)
		return error_new("%s is BOLT %u, and %d or later is needed", found, major,
				 OLDEST_VERSION);
	*out = (struct bolt){.path = TAKE(path), .major_version = major};
	return NULL;
}

struct error *bolt_find(struct bolt *out)
{
	const char *chosen = getenv(BOLT_VARIABLE);
	if (chosen && *chosen) {
		struct error *err = try_program(chosen, out);
		return err ? error_hint(err, "correct or unset " BOLT_VARIABLE) : NULL;
	}

	AUTO(string_list_release) string_list names = {0};
	string_list_add(&names, "llvm-bolt");
	for (int version = NEWEST_VERSION_SOUGHT; version >= OLDEST_VERSION; version--) {
		string_list_adopt(&names, string_format("llvm-bolt-%d", version));
		string_list_adopt(&names, string_format("/usr/lib/llvm-%d/bin/llvm-bolt", version));
	}
	AUTO(error_release) struct error *unfit = NULL;
	VEC_FOREACH(name, &names) {
		AUTO(error_release) struct error *err = try_program(*name, out);
		if (!err)
			return NULL;
		if (!unfit && err->system_code != ENOENT)
			unfit = TAKE(err);
	}
	return error_hint(unfit ? TAKE(unfit) : error_new("BOLT is not installed"), INSTALL_HINT);
}

void bolt_release(struct bolt *bolt)
{
	free(bolt->path);
}

/// Reads "PREFIX 12 out of 34 SUBJECT".
static bool parse_share(const char *line, const char *prefix, const char *subject, uint64_t *part,
			uint64_t *whole)
{
	static const char between[] = " out of ";
	if (!text_starts_with(line, prefix))
		return false;
	char *end;
	*part = strtoull(line + strlen(prefix), &end, DECIMAL);
	if (!text_starts_with(end, between))
		return false;
	*whole = strtoull(end + strlen(between), &end, DECIMAL);
	return text_starts_with(end, subject);
}

static bool is_complaint(const char *line)
{
	return strstr(line, "ERROR") || strstr(line, "error:") || strstr(line, "Assertion") ||
	       strstr(line, "UNREACHABLE") || strstr(line, "Unknown command line");
}

void bolt_report_parse(const char *log, struct bolt_report *out)
{
	*out = (struct bolt_report){0};
	double stale_share = 0;
	const char *complaint = NULL;
	const char *last_line = NULL;
	AUTO(memory_release) char *text = string_copy(log);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		uint64_t part;
		uint64_t whole;
		if (parse_share(line, "BOLT-INFO: ", " functions in the binary", &part, &whole))
			out->profiled_function_count = part;
		if (parse_share(line, "BOLT-WARNING: ", " samples in the binary", &part, &whole) &&
		    whole > 0)
			stale_share = part < whole ? (double)part / (double)whole : 1;
		// It goes on after some errors, so the last is the one that ended it.
		if (is_complaint(line))
			complaint = line;
		else if (*line && !text_starts_with(line, "BOLT-"))
			last_line = line;
	}
	out->matched_share = out->profiled_function_count ? 1 - stale_share : 0;
	if (complaint || last_line) {
		AUTO(memory_release)
		char *cut = string_copy_prefix(complaint ? complaint : last_line,
					       LONGEST_COMPLAINT_BYTES);
		AUTO(buffer_release) struct buffer printable = {0};
		text_append_printable(&printable, cut);
		out->complaint = string_copy(buffer_text(&printable));
	}
}

void bolt_report_release(struct bolt_report *report)
{
	free(report->complaint);
}

static struct error *failure(const struct bolt *bolt, const char *name, int status,
			     const char *complaint, const char *log_path)
{
	int signal_number = status - SIGNAL_STATUS_BASE;
	AUTO(memory_release)
	char *end = signal_number > 0 ? string_copy(strsignal(signal_number))
				      : string_format("status %d", status);
	struct error *err = error_new("BOLT %u failed on %s (%s)%s%s", bolt->major_version, name,
				      end, complaint ? ": " : "", complaint ? complaint : "");
	if (complaint && strstr(complaint, "libbolt_rt"))
		return error_hint(err, "install its library: sudo apt install libbolt-%u-dev",
				  bolt->major_version);
	if (signal_number == SIGXFSZ)
		return error_hint(err, "raise `ulimit -f`");
	if (complaint && strstr(complaint, strerror(ENOSPC)))
		return error_hint(err, "make room on the disk that holds its log, %s", log_path);
	if (signal_number == SIGKILL)
		return error_hint(err, "it may have run out of memory; its log is %s", log_path);
	return error_hint(err, "its log is %s; " BOLT_VARIABLE " names another version to try",
			  log_path);
}

struct error *bolt_run(const struct bolt *bolt, const string_list *arguments, const char *name,
		       const char *log_path, struct bolt_report *out)
{
	AUTO(fd_close) int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	AUTO(fd_close)
	int log = open(log_path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
	if (log < 0)
		return error_errno("cannot write %s", log_path);

	AUTO(string_list_release) string_list argv = {0};
	string_list_add(&argv, bolt->path);
	string_list_add_all(&argv, arguments->items);
	struct process_options options = {
		.argv = argv.items,
		.stdin_fd = nothing < 0 ? 0 : nothing,
		.stdout_fd = log,
		.stderr_fd = log,
		.niceness = NICENESS,
		.orphan_signal = SIGKILL,
	};
	pid_t pid;
	struct error *err = process_start(&options, &pid);
	if (err)
		return err;
	int status = process_wait(pid);

	AUTO(buffer_release) struct buffer text = {0};
	if (lseek(log, 0, SEEK_SET) != 0 || !fd_read_all(log, &text))
		return error_errno("cannot read %s", log_path);
	AUTO(bolt_report_release) struct bolt_report report;
	bolt_report_parse(buffer_text(&text), &report);
	if (status != 0)
		return failure(bolt, name, status, report.complaint, log_path);
	*out = report;
	report.complaint = NULL;
	return NULL;
}
