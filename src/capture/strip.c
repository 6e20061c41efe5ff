#include "capture/strip.h"

#include <fnmatch.h>
#include <unistd.h>

#include "capture/journal.h"

#define DROPS_SYMBOLS "-@(s|x|-strip-all|-strip-unneeded|-discard-all)"
#define SPARES_SYMBOLS "-@([gSdNX]|-strip-debug|-strip-dwo|-only-keep-debug|-strip-symbol*)"

static bool has_word(char *const *argv, const char *pattern)
{
	for (; *argv; argv++)
		if (fnmatch(pattern, *argv, FNM_EXTMATCH) == 0)
			return true;
	return false;
}

void strip_command_soften(char *const *argv, string_list *out)
{
	if (!has_word(argv, DROPS_SYMBOLS) && has_word(argv, SPARES_SYMBOLS)) {
		string_list_add_all(out, argv);
		return;
	}
	string_list_add(out, argv[0]);
	string_list_add(out, "--strip-debug");
	for (char *const *word = argv + 1; *word; word++) {
		if (fnmatch(DROPS_SYMBOLS, *word, FNM_EXTMATCH) == 0)
			continue;
		string_list_add(out, *word);
		if (**word != '-' && access(*word, F_OK) == 0)
			journal_report(JOURNAL_SYMBOLS_KEPT, *word, NULL);
	}
}
