#include "cli/accel_prompt.h"

#include <locale.h>
#include <string.h>
#include <unistd.h>
#include <wordexp.h>

#include "accel/state_root.h"
#include "base/process.h"
#include "cli/accel_verbs.h"
#include "cli/line_editor.h"
#include "cli/message.h"
#include "target/proc.h"

#define PROMPT "accel> "
#define BLANKS " \t\r\n"

static void offer_verbs(string_list *out)
{
	for (const struct accel_verb *verb = ACCEL_VERBS; verb->name; verb++)
		string_list_add(out, verb->name);
}

static void offer_processes(string_list *out)
{
	AUTO(vec_release) pid_list pids = {0};
	proc_list_processes(&pids);
	VEC_FOREACH(pid, &pids) {
		// This leaves out the kernel's threads, and the processes of others.
		AUTO(memory_release) char *program = string_format("/proc/%d/exe", *pid);
		if (*pid != getpid() && access(program, F_OK) == 0)
			string_list_adopt(out, string_format("%d", *pid));
	}
}

/// `rest` is strtok_r()'s, after the verb.
static bool complete_argument(const struct accel_verb *verb, char **rest, string_list *out)
{
	struct accel_request unused = {0};
	AUTO(command_line_release) struct command_line line = accel_verb_line(verb, &unused);
	size_t operand_count = 0;
	// The option whose value comes next.
	const struct command_option *pending = NULL;
	for (const char *word; (word = strtok_r(NULL, BLANKS, rest));) {
		operand_count += !pending && word[0] != '-';
		const struct command_option *option =
			pending ? NULL : command_line_find(&line, word);
		pending = option && option_needs_value(option) ? option : NULL;
	}
	if (pending)
		return option_letter(pending) == 'o';
	VEC_FOREACH(option, &line.options) {
		AUTO(memory_release) char *name = option_name(option);
		string_list_adopt(out, string_format("--%s", name));
	}
	string_list_add(out, "--help");
	unsigned kinds = operand_count < ARRAY_LENGTH(verb->operands)
				 ? verb->operands[operand_count]
				 : OPERAND_NONE;
	if (kinds & OPERAND_PID)
		offer_processes(out);
	return kinds & OPERAND_FILE;
}

static bool complete(const char *line_so_far, string_list *out)
{
	AUTO(memory_release) char *words = string_copy(line_so_far);
	char *rest = NULL;
	const char *first = strtok_r(words, BLANKS, &rest);
	if (!first || strcmp(first, "help") == 0)
		offer_verbs(out);
	if (!first)
		string_list_add_all(out, (char *[]){"help", "quit", NULL});
	const struct accel_verb *verb = first ? accel_verb_find(first) : NULL;
	return verb && complete_argument(verb, &rest, out);
}

static struct line_editor *open_editor(void)
{
	AUTO(memory_release) char *root = NULL;
	error_free(state_root_find(&root));
	AUTO(memory_release) char *history = root ? string_format("%s/history", root) : NULL;
	// The editor drops what is not a character in this locale.
	setlocale(LC_CTYPE, "");
	struct line_editor *editor = NULL;
	struct error *err = line_editor_open(history, complete, &editor);
	if (err)
		message_warn(err);
	return editor;
}

static char *read_plain_line(bool is_terminal)
{
	if (is_terminal)
		fputs(PROMPT, stderr);
	AUTO(memory_release) char *line = NULL;
	size_t size = 0;
	if (getline(&line, &size, stdin) < 0)
		return NULL;
	line[strcspn(line, "\r\n")] = '\0';
	return TAKE(line);
}

/// In a child, so that Ctrl-C ends the verb and not the prompt.
static int run_apart(wordexp_t *words)
{
	fflush(stdout);
	sighandler_t before = signal(SIGINT, SIG_IGN);
	pid_t child = fork();
	if (child == 0) {
		signal(SIGINT, before);
		int status = accel_verb_run(words->we_wordv);
		fflush(stdout);
		_exit(status);
	}
	int status = child < 0 ? message_fail(STATUS_FAILED, error_errno("cannot start a process"))
			       : process_wait(child);
	signal(SIGINT, before);
	return status;
}

static int run_line(const char *line, bool *out_quits)
{
	line += strspn(line, BLANKS);
	if (*line == '\0' || *line == '#')
		return STATUS_OK;
	wordexp_t words;
	if (wordexp(strcmp(line, "?") == 0 ? "help" : line, &words, WRDE_NOCMD) != 0)
		return message_fail(
			STATUS_USAGE,
			error_hint(error_new("cannot split the line into words"),
				   "close its quotes, and quote any of | & ; < > ( ) { } `"));
	int status = STATUS_OK;
	const char *first = words.we_wordc ? words.we_wordv[0] : NULL;
	*out_quits = first && (strcmp(first, "quit") == 0 || strcmp(first, "exit") == 0);
	if (first && !*out_quits)
		status = run_apart(&words);
	wordfree(&words);
	return status;
}

int accel_prompt_run(void)
{
	bool is_terminal = isatty(STDIN_FILENO);
	AUTO(line_editor_release)
	struct line_editor *editor = is_terminal && isatty(STDOUT_FILENO) ? open_editor() : NULL;
	if (is_terminal)
		message_note("`help` lists the verbs, Tab completes them, and `quit` leaves");
	int failure = STATUS_OK;
	for (bool quits = false; !quits;) {
		AUTO(memory_release)
		char *line =
			editor ? line_editor_read(editor, PROMPT) : read_plain_line(is_terminal);
		if (!line)
			break;
		failure = run_line(line, &quits) ?: failure;
	}
	return is_terminal ? STATUS_OK : failure;
}
