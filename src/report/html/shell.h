/// The HTML around a page's data: its script, its style, and a policy that lets nothing else run or
/// be fetched.
#pragma once

#include <stdio.h>

/// How much room the JSON takes in a page.
size_t shell_data_bytes(const char *json);
/// Returns the size of the page. The caller checks the stream for errors.
size_t shell_write(const char *title, const char *json, FILE *out);
