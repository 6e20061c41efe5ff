#include "formats/saved_prediction.h"

#include <fcntl.h>
#include <jansson.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "profile/imported.h"

#define METRIC_SHARE "share"
#define AGAIN_HINT "write it again with `hotseat predict --json -o FILE PROGRAM`"

enum {
	/// The kind is the document's second member.
	KIND_WITHIN_BYTES = 256
};

bool saved_prediction_is_in(const char *path)
{
	if (!path_is_regular_file(path))
		return false;
	AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	char head[KIND_WITHIN_BYTES + 1] = "";
	if (fd < 0 || read(fd, head, KIND_WITHIN_BYTES) <= 0)
		return false;
	char *end = head;
	for (const char *next = head; *next; next++)
		if (!strchr(" \t\r\n" UTF8_BYTE_ORDER_MARK, *next))
			*end++ = *next;
	*end = '\0';
	return *head == '{' && strstr(head, "\"kind\":\"" KIND_PREDICT "\"");
}

static const char *text_of(const json_t *row, const char *key, const char *otherwise)
{
	const char *text = json_string_value(json_object_get(row, key));
	return text ? text : otherwise;
}

static bool add_row(const json_t *row, struct profile *profile, weight_list *weights)
{
	const char *name = text_of(row, "name", NULL);
	const json_t *number = json_object_get(json_object_get(row, "self"), METRIC_SHARE);
	double share = json_number_value(number);
	if (!name || !json_is_number(number) || share < 0 || share > 1)
		return false;
	json_int_t line = json_integer_value(json_object_get(row, "line"));
	struct module module = {text_of(row, "module_path", UNKNOWN_MODULE_PATH), ""};
	struct function function = {
		.module = profile_intern_module(profile, module),
		.symbol = text_of(row, "symbol", name),
		.name = name,
		.file = text_of(row, "file", ""),
		.line = line > 0 && line <= UINT32_MAX ? line : 0,
	};
	struct frame frame = {.function = profile_intern_function(profile, function)};
	VEC_PUSH(weights,
		 (struct weight){
			 .stack = profile_intern_stack(profile, STACK_ROOT,
						       profile_intern_frame(profile, frame)),
			 .value = (uint64_t)ceil(share * (double)power_of_ten(MAX_DECIMALS)),
		 });
	return true;
}

static void document_release(json_t **document)
{
	json_decref(*document);
}

struct error *saved_prediction_parse(const char *text, size_t length, struct profile *profile,
				     weight_list *weights)
{
	size_t mark = strlen(UTF8_BYTE_ORDER_MARK);
	size_t skipped = length >= mark && memcmp(text, UTF8_BYTE_ORDER_MARK, mark) == 0 ? mark : 0;
	json_error_t problem;
	AUTO(document_release)
	json_t *document = json_loadb(text + skipped, length - skipped, 0, &problem);
	if (!document)
		return error_new("line %d: %s", problem.line, problem.text);
	const json_t *rows = json_object_get(document, "functions");
	if (json_array_size(rows) == 0)
		return error_new("it has no functions");

	profile->kind = string_table_keep(&profile->strings, KIND_PREDICT);
	profile_add_metric(profile, (struct metric){METRIC_SHARE, unit_of_decimals(MAX_DECIMALS),
						    BASIS_PREDICTED});
	profile_add_thread(profile, (struct thread){.name = "", .program = ""});
	for (size_t i = 0; i < json_array_size(rows); i++)
		if (!add_row(json_array_get(rows, i), profile, weights))
			return error_new("function %zu lacks a name, or a share from 0 to 1",
					 i + 1);
	return NULL;
}

struct error *saved_prediction_read(const char *path, struct profile *profile, weight_list *weights)
{
	struct stat info;
	if (stat(path, &info) == 0 && info.st_size > MAX_PREDICTION_BYTES)
		return error_hint(error_new("the prediction %s is larger than %s", path,
					    text_size(MAX_PREDICTION_BYTES).text),
				  "keep fewer rows of its `functions`");
	AUTO(buffer_release) struct buffer text = {0};
	struct error *err = file_read(path, &text);
	if (err)
		return err;
	err = saved_prediction_parse(buffer_text(&text), text.size, profile, weights);
	return err ? error_hint(error_wrap(err, "cannot read the prediction %s", path), AGAIN_HINT)
		   : NULL;
}
