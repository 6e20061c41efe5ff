#include "formats/perf/script_frames.h"

#include <xxhash.h>

#include "base/text.h"

#define UNKNOWN_SYMBOL "[unknown]"
#define NO_ADDRESS "[no address]"

enum {
	/// Beyond this many bytes, lines are forgotten, and split again when they come.
	MAX_KNOWN_BYTES = 64 << 20
};

/// A distinct line. Its text and symbol are offsets in `texts`.
struct known_line {
	size_t text;
	size_t length;
	size_t symbol;
	size_t symbol_length;
	uint64_t address;
	/// NO_INDEX if it names none.
	struct module_id module;
	bool is_inlined;

	/// The frame that it last gave, or NO_INDEX, and what that depended on.
	struct frame_id frame;
	struct module_id frame_module;
	struct frame made;
};

struct pending_frame {
	uint32_t known;
	bool is_inlined;
	/// The profile's copy, or NULL.
	const char *file;
	uint32_t line;
};

struct script_frames {
	struct import *import;
	struct module_id unknown_module;
	bool have_modules;
	struct buffer texts;
	VEC(struct known_line) known;
	struct index_map known_by_hash;
	/// Innermost first.
	VEC(struct pending_frame) pending;
	struct buffer scratch;
};

struct script_frames *script_frames_new(struct import *import)
{
	struct script_frames *frames = memory_new(1, sizeof(*frames));
	frames->import = import;
	frames->unknown_module = import_module(import, NULL, "");
	return frames;
}

void script_frames_free(struct script_frames *frames)
{
	buffer_release(&frames->texts);
	vec_release(&frames->known);
	index_map_release(&frames->known_by_hash);
	vec_release(&frames->pending);
	buffer_release(&frames->scratch);
	free(frames);
}

/// Valid until the next call.
static const char *terminated(struct script_frames *frames, struct span span)
{
	frames->scratch.size = 0;
	buffer_append(&frames->scratch, span.start, span_length(span));
	return buffer_text(&frames->scratch);
}

static bool learn_line(struct script_frames *frames, struct span text)
{
	struct script_frame parsed;
	if (!script_frame_parse(text, &parsed))
		return false;
	struct known_line line = {
		.text = frames->texts.size,
		.length = span_length(text),
		.symbol = frames->texts.size + (parsed.symbol.start - text.start),
		.symbol_length = span_length(parsed.symbol),
		.address = parsed.address,
		.module = {NO_INDEX},
		.is_inlined = parsed.is_inlined,
		.frame = {NO_INDEX},
	};
	if (span_length(parsed.module) > 0) {
		line.module = import_module(frames->import, terminated(frames, parsed.module), "");
		frames->have_modules = true;
	}
	buffer_append(&frames->texts, text.start, line.length);
	VEC_PUSH(&frames->known, line);
	return true;
}

bool script_frames_add(struct script_frames *frames, struct span text)
{
	size_t length = span_length(text);
	uint64_t hash = XXH3_64bits(text.start, length);
	uint32_t index = index_map_get(&frames->known_by_hash, hash);
	const struct known_line *line = index == NO_INDEX ? NULL : &frames->known.items[index];
	if (!line || line->length != length ||
	    memcmp(frames->texts.bytes + line->text, text.start, length) != 0) {
		index = frames->known.count;
		if (!learn_line(frames, text))
			return false;
		index_map_put(&frames->known_by_hash, hash, index);
	}
	VEC_PUSH(
		&frames->pending,
		(struct pending_frame){index, .is_inlined = frames->known.items[index].is_inlined});
	if (frames->pending.count > MAX_IMPORTED_DEPTH)
		import_refuse(frames->import, "a stack has more than %s frames",
			      text_count(MAX_IMPORTED_DEPTH).text);
	return true;
}

void script_frames_place(struct script_frames *frames, const struct script_source *source)
{
	struct pending_frame *frame = &VEC_LAST(&frames->pending);
	frame->is_inlined |= source->is_inlined;
	if (span_length(source->file) == 0)
		return;
	frame->file = string_table_keep(&frames->import->profile.strings,
					terminated(frames, source->file));
	frame->line = source->line;
}

void script_frames_drop(struct script_frames *frames)
{
	frames->pending.count = 0;
}

size_t script_frames_count(const struct script_frames *frames)
{
	return frames->pending.count;
}

bool script_frames_have_modules(const struct script_frames *frames)
{
	return frames->have_modules;
}

static struct function_id nameless_function(struct import *import, struct module_id module,
					    const char *symbol, const char *shortfall)
{
	struct function_id function = import_function(import, module, symbol, strlen(symbol));
	profile_set_function_number(&import->profile, function, FACT_UNRESOLVED, 1);
	profile_set_fact(&import->profile, (struct fact){FACT_OF_MODULE, module.index,
							 FACT_SHORTFALL, .text = shortfall});
	return function;
}

static struct function_id function_of(struct script_frames *frames, const struct known_line *line,
				      struct module_id module)
{
	const char *symbol = (const char *)frames->texts.bytes + line->symbol;
	if (line->symbol_length == 0)
		return nameless_function(frames->import, module, UNKNOWN_SYMBOL,
					 "the text has no symbols; run `perf script -F +sym`");
	if (span_equals((struct span){symbol, symbol + line->symbol_length}, UNKNOWN_SYMBOL))
		return nameless_function(
			frames->import, module, UNKNOWN_SYMBOL,
			"perf found no symbol; run `perf script` with the debug files installed");
	return import_function(frames->import, module, symbol, line->symbol_length);
}

static struct frame_id frame_of(struct script_frames *frames, struct pending_frame pending,
				struct module_id module)
{
	struct known_line *line = &frames->known.items[pending.known];
	if (line->frame.index == NO_INDEX || line->frame_module.index != module.index ||
	    line->made.file != pending.file || line->made.line != pending.line ||
	    line->made.inlined != pending.is_inlined) {
		line->made = (struct frame){function_of(frames, line, module), pending.file,
					    pending.line, pending.is_inlined};
		line->frame = profile_intern_frame(&frames->import->profile, line->made);
		line->frame_module = module;
	}
	return line->frame;
}

static struct stack_id stack_without_frames(struct script_frames *frames, struct stack_id base)
{
	struct import *import = frames->import;
	struct frame frame = {.function = nameless_function(
				      import, frames->unknown_module, NO_ADDRESS,
				      "the text has no addresses; run `perf script -F +ip,+sym`")};
	return profile_intern_stack(&import->profile, base,
				    profile_intern_frame(&import->profile, frame));
}

struct stack_id script_frames_take_stack(struct script_frames *frames, struct stack_id base)
{
	if (frames->pending.count == 0)
		return stack_without_frames(frames, base);
	struct stack_id stack = base;
	struct module_id module = frames->unknown_module;
	const struct known_line *outer = NULL;
	while (frames->pending.count > 0) {
		struct pending_frame pending = frames->pending.items[--frames->pending.count];
		const struct known_line *line = &frames->known.items[pending.known];
		// An inlined function has the address and the module of the one that it is in. perf
		// also marks one as inlined if its symbol and its debug information differ in name.
		pending.is_inlined &= outer && outer->address == line->address;
		if (!pending.is_inlined)
			module = line->module.index != NO_INDEX ? line->module
								: frames->unknown_module;
		stack = profile_intern_stack(&frames->import->profile, stack,
					     frame_of(frames, pending, module));
		outer = line;
	}
	if (frames->texts.size > MAX_KNOWN_BYTES) {
		frames->texts.size = 0;
		frames->known.count = 0;
		index_map_release(&frames->known_by_hash);
	}
	return stack;
}
