/// What the listener's machine code and the code that controls it have in common.
#pragma once

/// One byte of the code turns counting on and off, so threads may be running it meanwhile.
#define LISTENER_SWITCH_OFFSET 4
/// Of the point's two notes: the hash of the name to count, or 0 for any; and the visits.
#define LISTENER_WANTED_OFFSET 48
#define LISTENER_COUNT_OFFSET 56
#define LISTENER_HASH_FACTOR 16777619

#ifndef __ASSEMBLER__

#include <stdint.h>

extern const uint8_t listener_code[];
extern const uint8_t listener_code_end[];

#endif
