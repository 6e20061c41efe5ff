/// An executable that `hotseat accel` has joined new code to has most functions twice: the old
/// copy's entry jumps to the new.
#pragma once

/// Starts the names of the added sections.
#define JOINED_SECTION_PREFIX ".hotseat"
#define JOINED_CODE_SECTION JOINED_SECTION_PREFIX ".text"
