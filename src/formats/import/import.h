/// What the reader of another tool's format is given, and fills.
///
/// A reader defines what it needs in `profile`, and adds weights, costs, experiments or events.
/// What it gives must be as valid as profile/reader.h promises. It opens no file that the input
/// names as source, and runs nothing. To add one, list it in recognise.c.
#pragma once

#include "formats/import/input.h"
#include "profile/imported.h"
#include "profile/reader.h"

enum {
	/// Of frames in one stack, and of calls open in one thread.
	MAX_IMPORTED_DEPTH = 1 << 16,
	/// What a format is recognised by.
	HEAD_BYTES = 256 << 10,
};

struct import;

struct import_format {
	/// For JSON: "perf-script".
	const char *name;
	/// For a sentence: "pprof profile".
	const char *noun;
	/// KIND_RECORD for weights, KIND_COUNT for costs, KIND_TRACE for events, or KIND_CAUSAL.
	const char *kind;
	/// `head` has the first HEAD_BYTES or so, or all if there are fewer, without a byte-order
	/// mark. It is not terminated, and may end within a line.
	bool (*recognise)(struct cursor head);
	/// Fails only if nothing can be had. The message is put after "cannot read PATH: ".
	struct error *(*read)(struct import *import);
};

/// Events that are fetched after `read` has returned, so that they need not fit in memory.
/// Definitions and facts may still be added meanwhile.
struct import_events {
	void *context;
	/// Gives a batch that is not empty and is valid until the next call, or false at the end.
	bool (*next)(void *context, struct event_batch *out);
	/// Is always called, also if `read` fails after it has set this.
	void (*release)(void *context);
};

struct import {
	/// As the user gave it. It may be a pipe.
	const char *path;
	/// At its start, past any byte-order mark.
	struct input *input;
	/// Has its kind. Set `command` if the file has one, and the facts of facts.h that it knows.
	/// The first metric is the default. The ranks of a job need FACT_RANK_COUNT of the run, and
	/// FACT_RANK of each thread.
	struct profile profile;
	struct import_events events;

	/// The rest belongs to import.c.
	struct import_state *state;
};

// Definitions. Anything else is made with profile.h and stacks.h.

/// NULL and "" give the module for what is unknown.
struct module_id import_module(struct import *import, const char *path, const char *build_id);
/// The function with that symbol, which is demangled for its name, and need not be terminated.
/// This is quick enough to call for each frame of each sample.
struct function_id import_function(struct import *import, struct module_id module,
				   const char *symbol, size_t length);
/// The frame of that function that has no line.
struct frame_id import_frame(struct import *import, struct module_id module, const char *symbol,
			     size_t length);
/// The name for people, or a copy of a symbol that would take too long. The caller frees it.
char *import_demangle(const char *symbol);
/// The one thread of a format that has none.
struct thread_id import_only_thread(struct import *import);
/// The metric of that name, which is added if it is new. Beyond MAX_METRICS the file is refused,
/// and the id is that of another.
struct metric_id import_metric(struct import *import, struct metric metric);

// Records. Equal weights are added up at once, so memory follows the distinct ones.

/// `samples` is 0 if the file does not say how many samples the value came from.
void import_add_weight(struct import *import, struct weight weight);
void import_add_cost(struct import *import, struct cost cost);
/// For a reader that has to revise what it has added. It adds no more afterwards.
weight_list *import_weights(struct import *import);

// Trouble. A file of which nothing could be read is an error, with no help from the reader.

/// False once reading has stopped or a limit is passed. Ask before each record.
MUST_CHECK bool import_goes_on(struct import *import);
/// The next line, unless the input has ended or import_goes_on() is false.
MUST_CHECK bool import_line(struct import *import, struct input_line *out);
/// Counts a line that makes no sense. The first is quoted in a warning.
void import_skip_line(struct import *import, const struct input_line *line);
/// The same for a record of a binary format. The text describes it: "a sample at byte 80".
PRINTF_LIKE(2, 3) void import_skip_record(struct import *import, const char *format, ...);
/// Keeps what has been read, and marks the profile as cut short. The text says where and why: "the
/// record at byte 80 is incomplete". The first call stands.
PRINTF_LIKE(2, 3) void import_stop(struct import *import, const char *format, ...);
/// Gives up on the whole file, as it passes a limit: "a stack has more than 65,536 frames".
PRINTF_LIKE(2, 3) void import_refuse(struct import *import, const char *format, ...);
/// Tells the user how the file was understood. For what is missing, use profile_add_warning().
PRINTF_LIKE(2, 3) void import_note(struct import *import, const char *format, ...);

/// Reads the input as that format, whatever it looks like. Takes the input over.
MUST_CHECK struct error *import_run(const struct import_format *format, struct input *input,
				    const char *path, struct profile_reader **out);
