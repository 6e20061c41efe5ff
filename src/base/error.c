#include "base/error.h"

#include <errno.h>
#include <string.h>

struct error *error_new(const char *format, ...)
{
	struct error *err = memory_new(1, sizeof(*err));
	va_list arguments;
	va_start(arguments, format);
	err->message = string_vformat(format, arguments);
	va_end(arguments);
	return err;
}

struct error *error_errno(const char *format, ...)
{
	int code = errno;
	va_list arguments;
	va_start(arguments, format);
	AUTO(memory_release) char *subject = string_vformat(format, arguments);
	va_end(arguments);

	struct error *err = error_new("%s: %s", subject, strerror(code));
	err->system_code = code;
	return err;
}

struct error *error_hint(struct error *err, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *hint = string_vformat(format, arguments);
	va_end(arguments);

	free(err->hint);
	err->hint = hint;
	return err;
}

struct error *error_wrap(struct error *err, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO(memory_release) char *context = string_vformat(format, arguments);
	va_end(arguments);

	AUTO(memory_release) char *cause = err->message;
	err->message = string_format("%s: %s", context, cause);
	return err;
}

const char *error_shortage_remedy(const struct error *err)
{
	switch (err->system_code) {
	case EMFILE:
		return "raise `ulimit -n`";
	case EFBIG:
		return "raise `ulimit -f`";
	case ENOMEM:
		return "free some memory, or raise `ulimit -v`";
	case EAGAIN:
		return "if there are too many processes or threads, raise `ulimit -u`";
	case ENOSPC:
		return "make room, or write somewhere else";
	case EDQUOT:
		return "make room within your quota, or write somewhere else";
	default:
		return NULL;
	}
}

void error_free(struct error *err)
{
	if (!err)
		return;
	free(err->message);
	free(err->hint);
	free(err);
}
