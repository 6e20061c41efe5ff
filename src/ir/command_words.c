#include "ir/command_words.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"

// Without this, libiberty declares a basename() that clashes with the C library's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/libiberty.h>

enum {
	MAX_RESPONSE_DEPTH = 16,
	MAX_RESPONSE_FILES = 2000,
};

struct expansion {
	const char *folder;
	unsigned file_count;
	string_list *out;
};

void command_split(const char *command, string_list *out)
{
	// buildargv() makes one empty word of blank text.
	if (command[strspn(command, " \t\r\n")] == '\0')
		return;
	char **words = buildargv(command);
	string_list_add_all(out, words);
	freeargv(words);
}

/// The file that a word names, or NULL. A pipe is left for the tool, as it can be read only once.
static char *response_path(const char *word, const char *folder)
{
	if (!text_skip(&word, "@"))
		return NULL;
	AUTO(memory_release)
	char *path = word[0] == '/' ? string_copy(word) : string_format("%s/%s", folder, word);
	return path_is_regular_file(path) ? TAKE(path) : NULL;
}

static struct error *expand_words(struct expansion *expansion, char *const *words, unsigned depth)
{
	for (; words && *words; words++) {
		AUTO(buffer_release) struct buffer text = {0};
		AUTO(memory_release) char *path = response_path(*words, expansion->folder);
		AUTO(error_release) struct error *unread = path ? file_read(path, &text) : NULL;
		if (!path || unread) {
			string_list_add(expansion->out, *words);
			continue;
		}
		if (depth == MAX_RESPONSE_DEPTH || ++expansion->file_count > MAX_RESPONSE_FILES)
			return error_hint(error_new("response files nest too deeply at %s", path),
					  "see whether one of them names itself");
		AUTO(string_list_release) string_list inner = {0};
		command_split(buffer_text(&text), &inner);
		struct error *err = expand_words(expansion, inner.items, depth + 1);
		if (err)
			return err;
	}
	return NULL;
}

struct error *command_expand(char *const *words, const char *folder, string_list *out)
{
	return expand_words(&(struct expansion){.folder = folder, .out = out}, words, 0);
}
