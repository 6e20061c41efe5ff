#include "report/html/shell.h"

#include <string.h>

#include "base/text.h"

/// From assets.S. The hashes are SHA-256, in hexadecimal.
extern const char page_script[], page_style[], page_script_hash[], page_style_hash[];

/// JSON has a < only within strings, where this means the same and cannot end the element.
#define ESCAPED_LESS_THAN "\\u003c"

size_t shell_data_bytes(const char *json)
{
	size_t size_bytes = strlen(json);
	for (const char *next = json; (next = strchr(next, '<')); next++)
		size_bytes += strlen(ESCAPED_LESS_THAN) - 1;
	return size_bytes;
}

static void append_data(struct buffer *out, const char *json)
{
	for (const char *end; (end = strchr(json, '<')); json = end + 1) {
		buffer_append(out, json, end - json);
		buffer_puts(out, ESCAPED_LESS_THAN);
	}
	buffer_puts(out, json);
}

static void append_text(struct buffer *out, const char *raw)
{
	AUTO(buffer_release) struct buffer printable = {0};
	text_append_printable(&printable, raw);
	for (const char *next = buffer_text(&printable); *next; next++)
		if (strchr("<>&\"'", *next))
			buffer_printf(out, "&#%d;", *next);
		else
			buffer_u8(out, *next);
}

/// A policy wants the 256 bits in Base64, which has 6 to a character.
static void append_hash(struct buffer *out, const char *hex)
{
	static const char digits[] = "0123456789abcdef";
	static const char letters[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	const unsigned letter_bits = 6;
	unsigned pending = 0;
	unsigned bits = 0;
	buffer_puts(out, "'sha256-");
	for (; *hex; hex++) {
		pending = pending << 4 | (unsigned)(strchr(digits, *hex) - digits);
		bits += 4;
		if (bits < letter_bits)
			continue;
		bits -= letter_bits;
		buffer_u8(out, letters[pending >> bits]);
		pending &= (1U << bits) - 1;
	}
	buffer_printf(out, "%c='", letters[pending << (letter_bits - bits)]);
}

size_t shell_write(const char *title, const char *json, FILE *out)
{
	AUTO(buffer_release) struct buffer page = {0};
	buffer_puts(&page,
		    "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		    "base-uri 'none'; form-action 'none'; script-src ");
	append_hash(&page, page_script_hash);
	buffer_puts(&page, "; style-src ");
	append_hash(&page, page_style_hash);
	buffer_puts(&page, "\">\n<title>");
	append_text(&page, title);
	buffer_printf(&page,
		      "</title>\n<style>%s</style>\n</head>\n<body>\n"
		      "<noscript>This report needs JavaScript. It fetches nothing.</noscript>\n"
		      "<script type=\"application/json\" id=\"data\">\n",
		      page_style);
	append_data(&page, json);
	buffer_printf(&page, "</script>\n<script>%s</script>\n</body>\n</html>\n", page_script);
	fwrite(page.bytes, 1, page.size, out);
	return page.size;
}
