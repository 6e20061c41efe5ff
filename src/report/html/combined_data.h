/// The table of several profiles, as a page has it.
#pragma once

#include "report/html/sheet_writer.h"

/// Adds the member "combined". The writers are by exhibit, and have written their sheets.
void html_write_combined(const struct sheet_writer *writers, const struct combined *combined);
