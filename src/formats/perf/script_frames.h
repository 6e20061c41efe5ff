/// Builds stacks from the frames that `perf script` prints. Each distinct line is split once.
#pragma once

#include "formats/import/import.h"
#include "formats/perf/script_line.h"

struct script_frames;

struct script_frames *script_frames_new(struct import *import);
void script_frames_free(struct script_frames *frames);
DEFINE_RELEASE(script_frames, script_frames_free)

/// Adds the next frame outwards. Returns false if the text is none.
bool script_frames_add(struct script_frames *frames, struct span text);
/// Gives the last frame its place in the source.
void script_frames_place(struct script_frames *frames, const struct script_source *source);
/// Forgets the frames that were added.
void script_frames_drop(struct script_frames *frames);
size_t script_frames_count(const struct script_frames *frames);
/// Whether any frame so far has named its module.
bool script_frames_have_modules(const struct script_frames *frames);
/// Takes the frames that were added. If there are none, the stack has one that says so.
struct stack_id script_frames_take_stack(struct script_frames *frames, struct stack_id base);
