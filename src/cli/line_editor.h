/// Reads lines from a terminal, with libedit's editing, history and completion. The library is
/// loaded only here, so that no other command pays for it. A process can have one editor.
#pragma once

#include "base/error.h"
#include "base/string_list.h"

/// Appends the words that may follow `line_so_far`, which ends before the word being typed.
/// Returns true if the name of a file may come there instead.
typedef bool line_completer(const char *line_so_far, string_list *out);

struct line_editor;

/// `history_path` may be NULL. The caller closes *out with line_editor_close().
MUST_CHECK struct error *line_editor_open(const char *history_path, line_completer *completer,
					  struct line_editor **out);
/// Returns a line for the caller to free, or NULL at the end of input. Ctrl-C gives an empty one.
char *line_editor_read(struct line_editor *editor, const char *prompt);
void line_editor_close(struct line_editor *editor);
DEFINE_RELEASE(line_editor, line_editor_close)
