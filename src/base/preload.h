/// Has the dynamic loader put one of hotseat's libraries into a program and its descendants.
#pragma once

#include "base/error.h"
#include "base/string_list.h"

/// Appends the "NAME=value" settings for process_options that preload lib/hotseat/`library`.
/// They keep what the user's environment already has.
MUST_CHECK struct error *preload_settings(const char *library, string_list *settings);
