/// A configuration file, and the status that accel keeps of a process.
#include <assert.h>
#include <string.h>

#include "accel/config.h"
#include "accel/status.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void parse_config(const char *before, const char *text)
{
	AUTO(memory_release) char *whole = string_format("%s%s", before, text);
	AUTO(accel_config_release) struct accel_config config = {0};
	AUTO(error_release) struct error *err = accel_config_parse(whole, "/folder", &config);
	assert(config.period_s <= ACCEL_LONGEST_PERIOD_S && !(config.period_s && config.runs_once));
	assert(!config.origin_exe || config.origin_exe[0] == '/');
	assert(!err || err->hint);
}

static void parse_status(const char *members)
{
	AUTO(memory_release)
	char *whole = string_format(
		"{\"program\": \"a\", \"state\": \"Failed\", \"code\": \"original\"%s}", members);
	AUTO(job_status_release) struct job_status status = {0};
	error_free(job_status_parse(whole, strlen(whole), &status));
	assert(status.pid >= 0 && job_state_name(status.state) && job_code_name(status.code));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO(buffer_release) struct buffer input = {0};
	buffer_append(&input, bytes, size);
	const char *text = buffer_text(&input);
	parse_config("", text);
	parse_config("[mission]\norigin-exe=", text);
	parse_config("[stop-strategy]\nperiod=", text);
	parse_config("[stop-strategy]\ntype=period\ncondition=", text);

	AUTO(job_status_release) struct job_status status = {0};
	error_free(job_status_parse(bytes, size, &status));
	const char *const keys[] = {"pid", "pause_ms", "phase", "gain", "skipped"};
	for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
		AUTO(memory_release) char *member = string_format(", \"%s\": %s", keys[i], text);
		parse_status(member);
	}
	return 0;
}
