/// What is read from BOLT's log. The input's bytes below 8 stand for the phrases that matter.
#include <assert.h>
#include <string.h>

#include "accel/rewriting/bolt.h"
#include "base/buffer.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static const char *const phrases[] = {
		"\nBOLT-INFO: ",
		"\nBOLT-WARNING: ",
		"\nBOLT-ERROR: ",
		" out of ",
		"7",
		"99999999999",
		" samples in the binary",
		" functions in the binary",
	};
	AUTO(buffer_release) struct buffer log = {0};
	for (size_t i = 0; i < size; i++) {
		if (bytes[i] < ARRAY_LENGTH(phrases))
			buffer_puts(&log, phrases[bytes[i]]);
		else
			buffer_u8(&log, bytes[i]);
	}
	AUTO(bolt_report_release) struct bolt_report report;
	bolt_report_parse(buffer_text(&log), &report);
	assert(report.matched_share >= 0 && report.matched_share <= 1);
	assert(!report.complaint || !strpbrk(report.complaint, "\033\r\n"));
	return 0;
}
