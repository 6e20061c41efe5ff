/// What every unit test includes: cmocka, checks on errors, and seeded random numbers.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

/// Fails the test, with the error's message, unless `err` is NULL.
#define assert_ok(err) check_ok(err, __FILE__, __LINE__)
/// Fails the test unless `err` is an error whose message or hint contains `text`. Frees it.
#define assert_error(err, text) check_error(err, text, __FILE__, __LINE__)

void check_ok(struct error *err, const char *file, int line);
void check_error(struct error *err, const char *text, const char *file, int line);

/// A number below `limit`, from the sequence that *seed started.
uint64_t test_random(uint64_t *seed, uint64_t limit);

/// A setup and a teardown, for tests that write files into the current folder.
int enter_scratch_folder(void **state);
int leave_scratch_folder(void **state);
