/// Finds the points that hotseat.h and the Fortran module leave in a program's data.
#pragma once

#include "base/vec.h"
#include "symbols/elf_file.h"

typedef VEC(uint64_t) annotation_point_list;

/// The address in the file of each struct hotseat_point, in rising order. Guard the result with
/// vec_release().
annotation_point_list annotation_points_find(const struct elf_file *file);
