/// Looks through what a link took in, for what the linker did not carry over by itself.
#pragma once

#include "base/buffer.h"
#include "ir/compiler_call.h"
#include "symbols/elf_file.h"

struct link_findings {
	/// To add to the output: the records of objects compiled with -flto, which linkers drop;
	/// the IR of other bitcode objects; and a record without IR for each object that has none.
	struct buffer records;
	/// GCC made machine code during the link.
	bool has_gcc_lto;
};

/// The objects and archives of the command line, and those that -l finds through -L, as written.
/// Guard the result with string_list_release().
string_list link_inputs_list(const struct compiler_call *call);
/// Covers the same files.
struct link_findings link_inputs_examine(const struct compiler_call *call,
					 const struct elf_file *output, const char *scratch);
void link_findings_release(struct link_findings *findings);
