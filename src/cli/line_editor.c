#include "cli/line_editor.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

enum {
	HISTORY_LINES = 1000
};

typedef char *word_generator(const char *word, int position);
typedef char **completion_function(const char *word, int start, int end);

/// The members down to `line` are libedit's, from its readline interface.
struct line_editor {
	char *(*readline)(const char *prompt);
	void (*using_history)(void);
	int (*add_history)(const char *line);
	int (*read_history)(const char *path);
	int (*write_history)(const char *path);
	void (*stifle_history)(int lines);
	char **(*completion_matches)(const char *word, word_generator *generator);
	completion_function **completion;
	int *is_completion_over;
	char **line;

	char *history_path;
	line_completer *completer;
	string_list matches;
};

/// The library's callbacks have no context.
static struct line_editor *current;
static volatile sig_atomic_t was_interrupted;

static void note_interrupt(int number)
{
	(void)number;
	was_interrupted = true;
}

static char *next_match(const char *word, int position)
{
	(void)word;
	(void)position;
	string_list *matches = &current->matches;
	if (matches->count == 0)
		return NULL;
	matches->count--;
	return TAKE(matches->items[matches->count]);
}

static char **complete(const char *word, int start, int end)
{
	(void)end;
	AUTO(memory_release) char *line_so_far = string_copy_prefix(*current->line, (size_t)start);
	AUTO(string_list_release) string_list words = {0};
	bool takes_file = current->completer(line_so_far, &words);
	VEC_FOREACH(candidate, &words)
		if (text_starts_with(*candidate, word))
			string_list_add(&current->matches, *candidate);
	if (takes_file && (current->matches.count == 0 || *word == '\0')) {
		string_list_release(&current->matches);
		current->matches = (string_list){0};
		return NULL;
	}
	*current->is_completion_over = true;
	return current->completion_matches(word, next_match);
}

static bool find_symbols(struct line_editor *editor, void *library)
{
	return (editor->readline = dlsym(library, "readline")) &&
	       (editor->using_history = dlsym(library, "using_history")) &&
	       (editor->add_history = dlsym(library, "add_history")) &&
	       (editor->read_history = dlsym(library, "read_history")) &&
	       (editor->write_history = dlsym(library, "write_history")) &&
	       (editor->stifle_history = dlsym(library, "stifle_history")) &&
	       (editor->completion_matches = dlsym(library, "rl_completion_matches")) &&
	       (editor->completion = dlsym(library, "rl_attempted_completion_function")) &&
	       (editor->is_completion_over = dlsym(library, "rl_attempted_completion_over")) &&
	       (editor->line = dlsym(library, "rl_line_buffer"));
}

struct error *line_editor_open(const char *history_path, line_completer *completer,
			       struct line_editor **out)
{
	// Debian numbers the library differently from other distributions.
	void *library = dlopen("libedit.so.2", RTLD_LAZY) ?: dlopen("libedit.so.0", RTLD_LAZY);
	AUTO(memory_release) struct line_editor *editor = memory_new(1, sizeof(*editor));
	if (!library || !find_symbols(editor, library))
		return error_hint(
			error_new("there is no editing, history or completion, as libedit "
				  "does not load"),
			"install libedit2");
	editor->completer = completer;
	*editor->completion = complete;
	editor->using_history();
	editor->stifle_history(HISTORY_LINES);
	if (history_path) {
		editor->history_path = string_copy(history_path);
		editor->read_history(history_path);
	}
	*out = current = TAKE(editor);
	return NULL;
}

char *line_editor_read(struct line_editor *editor, const char *prompt)
{
	struct sigaction before;
	sigaction(SIGINT, &(struct sigaction){.sa_handler = note_interrupt}, &before);
	was_interrupted = false;
	char *line = editor->readline(prompt);
	sigaction(SIGINT, &before, NULL);
	if (!line) {
		putchar('\n');
		return was_interrupted ? string_copy("") : NULL;
	}
	if (line[strspn(line, " \t")] != '\0') {
		editor->add_history(line);
		if (editor->history_path)
			editor->write_history(editor->history_path);
	}
	return line;
}

void line_editor_close(struct line_editor *editor)
{
	string_list_release(&editor->matches);
	free(editor->history_path);
	free(editor);
	current = NULL;
}
