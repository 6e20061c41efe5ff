#include "cli/go_tool.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

/// "DESCRIPTOR FOLDER".
#define HANDOVER_VARIABLE "HOTSEAT_GO_HANDOVER"

/// The flags of `go run` whose value may be the next word.
static const char *const flags_with_values[] = {
	"C",	    "p",	  "asmflags", "buildmode", "compiler",	    "covermode",
	"coverpkg", "gccgoflags", "gcflags",  "ldflags",   "installsuffix", "mod",
	"modfile",  "overlay",	  "pgo",      "pkgdir",	   "tags",	    "toolexec",
};

/// NULL if the word is no flag. One dash is as good as two.
static const char *flag_name(const char *word)
{
	return word[0] != '-' ? NULL : word + 1 + (word[1] == '-');
}

static bool is_flag(const char *word, const char *name)
{
	return word && flag_name(word) && strcmp(flag_name(word), name) == 0;
}

/// The index after any -C FOLDER at `index`, which has to be the first flag.
static size_t skip_folder(char *const *argv, size_t index)
{
	if (is_flag(argv[index], "C") && argv[index + 1])
		return index + 2;
	bool has_value = argv[index] && flag_name(argv[index]) &&
			 text_starts_with(flag_name(argv[index]), "C=");
	return index + has_value;
}

bool go_tool_runs_program(char *const *argv)
{
	const char *name = path_base_name(argv[0]);
	const char *verb = argv[skip_folder(argv, 1)];
	return (strcmp(name, "go") == 0 || text_starts_with(name, "go1.")) && verb &&
	       (strcmp(verb, "run") == 0 || strcmp(verb, "test") == 0);
}

/// The go command knows two kinds of quote, and no escapes.
static struct error *quote_words(const string_list *words, struct buffer *out)
{
	VEC_FOREACH(word, words) {
		char quote = strchr(*word, '\'') ? '"' : '\'';
		if (strchr(*word, quote))
			return error_hint(
				error_new("go cannot pass on %s, with both kinds of quote", *word),
				"build the program first, with `go build` or `go test -c`");
		buffer_printf(out, "%c%s%c ", quote, *word, quote);
	}
	return NULL;
}

static bool takes_next_word(const char *word)
{
	for (size_t i = 0; i < ARRAY_LENGTH(flags_with_values); i++)
		if (is_flag(word, flags_with_values[i]))
			return true;
	return false;
}

static struct error *wrap(char *const *argv, const string_list *wrapper, string_list *out)
{
	AUTO(buffer_release) struct buffer command = {0};
	struct error *err = quote_words(wrapper, &command);
	if (err)
		return err;
	size_t verb = skip_folder(argv, 1);
	bool is_test = strcmp(argv[verb], "test") == 0;

	AUTO(string_list_release) string_list rest = {0};
	size_t first_flag = skip_folder(argv, verb + 1);
	const char *own_command = "";
	bool is_for_go = true;
	for (char *const *word = argv + first_flag; *word; word++) {
		const char *name = flag_name(*word);
		is_for_go &= is_test ? !is_flag(*word, "args") : name != NULL;
		if (is_for_go && is_flag(*word, "exec") && word[1]) {
			own_command = *++word;
		} else if (is_for_go && name && text_starts_with(name, "exec=")) {
			own_command = name + strlen("exec=");
		} else {
			if (is_for_go && takes_next_word(*word) && word[1])
				string_list_add(&rest, *word++);
			string_list_add(&rest, *word);
		}
	}

	for (size_t i = 0; i < first_flag; i++)
		string_list_add(out, argv[i]);
	string_list_adopt(out, string_format("-exec=%s%s", buffer_text(&command), own_command));
	VEC_FOREACH(word, &rest)
		string_list_add(out, *word);
	return NULL;
}

struct error *go_tool_hand_over(const char *path, char *const *argv, const string_list *options)
{
	AUTO(memory_release) char *own_path = realpath("/proc/self/exe", NULL);
	AUTO(memory_release) char *folder = get_current_dir_name();
	if (!own_path || !folder)
		return error_errno("cannot tell go where hotseat and the current folder are");
	AUTO(string_list_release) string_list wrapper = {0};
	string_list_add_all(&wrapper, (char *[]){own_path, "causal", NULL});
	VEC_FOREACH(word, options)
		string_list_add(&wrapper, *word);
	string_list_add(&wrapper, "--");
	AUTO(string_list_release) string_list command = {0};
	struct error *err = wrap(argv, &wrapper, &command);
	if (err)
		return err;

	AUTO(fd_close) int stderr_fd = dup(STDERR_FILENO);
	AUTO(memory_release) char *handover = string_format("%d %s", stderr_fd, folder);
	setenv(HANDOVER_VARIABLE, handover, true);
	execv(path, command.items);
	return error_errno("cannot run %s", path);
}

struct go_handover go_handover_take(void)
{
	struct go_handover handover = {0};
	const char *value = getenv(HANDOVER_VARIABLE);
	const char *gap = value ? strchr(value, ' ') : NULL;
	if (!gap)
		return handover;
	handover.folder = string_copy(gap + 1);
	AUTO(memory_release) char *number = string_copy_prefix(value, gap - value);
	unsetenv(HANDOVER_VARIABLE);

	uint64_t fd;
	if (!text_parse_count(number, INT_MAX, &fd) || fd <= STDERR_FILENO ||
	    fcntl((int)fd, F_SETFD, FD_CLOEXEC) != 0)
		return handover;
	int given_fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (given_fd >= 0 && dup2((int)fd, STDERR_FILENO) >= 0)
		handover.program_stderr_fd = given_fd;
	return handover;
}

char *go_handover_path(const struct go_handover *handover, const char *path)
{
	if (!handover->folder || path[0] == '/' || file_is_same(handover->folder, "."))
		return string_copy(path);
	return string_format("%s/%s", handover->folder, path);
}

void go_handover_release(struct go_handover *handover)
{
	free(handover->folder);
	if (handover->program_stderr_fd)
		fd_close(&handover->program_stderr_fd);
}
