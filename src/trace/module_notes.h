/// Looks in a module for annotations and for OpenMP.
#pragma once

#include "profile/profile.h"
#include "symbols/elf_file.h"
#include "wire/module_notes.h"

/// A module that uses OpenMP is added to the profile.
struct module_notes module_notes_take(const struct elf_file *file, struct profile *profile);
