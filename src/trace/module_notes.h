/// Looks in a module for annotations and for OpenMP.
#pragma once

#include "symbols/elf_file.h"
#include "trace/recording.h"
#include "wire/module_notes.h"

/// A module that uses OpenMP is added to the profile, and one whose regions cannot be followed gets
/// a warning.
struct module_notes module_notes_take(const struct elf_file *file, struct recording *recording);
