/// The sizes that entry.S and the C code agree on.
#pragma once

#define STUB_COUNT 65536
#define STUB_BYTES 16
