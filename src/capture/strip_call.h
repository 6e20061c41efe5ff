/// What a command line of strip or objcopy asks for, in binutils' and LLVM's spellings.
#pragma once

#include "base/string_list.h"

/// Guard it with strip_call_release().
struct strip_call {
	/// Otherwise it is objcopy.
	bool is_strip;
	/// The files that it reads. None if the tool is used for something else.
	string_list inputs;
	/// It writes another file, and does not change its input.
	bool has_output;
	/// It removes the names of functions.
	bool drops_symbols;
	/// It names single symbols to remove.
	bool names_symbols;
	/// What to give the tool so that it keeps the symbols of functions. Nothing is softened
	/// if the command is not understood, or keeps no code anyway.
	string_list softened_words;
	/// The index of the last input among them.
	size_t last_input_word;
};

/// `tool_file` is the name of the tool's file, with links followed.
struct strip_call strip_call_parse(const char *tool_file, char *const *argv);
void strip_call_release(struct strip_call *call);
