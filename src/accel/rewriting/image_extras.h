/// What an image has beyond BOLT's code: spare room, unwinding tables, and the means of counting.
#pragma once

#include "accel/rewriting/new_code.h"

/// Completes the draft of an optimised image, and notes the addresses in `image`. The functions at
/// `gated_elf_vaddrs` get gates, if they can.
MUST_CHECK struct error *image_extras_add(const struct code_pair *pair,
					  const uint64_t *gated_elf_vaddrs, size_t gated_count,
					  struct image_draft *draft, struct code_image *image);
/// The same for an instrumented one. `origin_path` is where the original executable is.
MUST_CHECK struct error *image_extras_add_counting(const struct code_pair *pair,
						   const char *origin_path,
						   struct image_draft *draft,
						   struct code_image *image);
