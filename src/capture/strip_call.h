/// What a command line of strip or objcopy asks for, in binutils' and LLVM's spellings.
#pragma once

#include "base/string_list.h"

/// Guard it with strip_call_release().
struct strip_call {
	/// The words that may be files to work on. None if the tool is used for something else.
	string_list operands;
	/// Only the first file is an input, as with objcopy.
	bool has_one_input;
	/// It is strip with -o.
	bool has_output_option;
	/// It removes the names of functions.
	bool drops_symbols;
	/// It names single symbols to remove.
	bool names_symbols;
	/// What to give the tool so that it keeps the symbols of functions. They are the words as
	/// given if they are not understood, or if no code is kept anyway.
	string_list softened_words;
};

/// `tool_file` is the name of the tool's file, with links followed.
struct strip_call strip_call_parse(const char *tool_file, char *const *argv);
void strip_call_release(struct strip_call *call);
