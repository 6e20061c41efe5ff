#include "formats/import/input.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file.h"
#include "base/text.h"

#define GZIP_MAGIC "\x1f\x8b"

enum {
	BLOCK_BYTES = 128 << 10,
	/// Tells zlib to expect gzip's header.
	GZIP_WINDOW_BITS = 16 + MAX_WBITS,
};

struct input {
	/// -1 if the bytes are in `memory`, or come from `source`.
	int fd;
	struct cursor memory;
	/// Undoes an outer layer of encoding. It belongs to this one.
	struct input *source;
	bool is_regular;
	uint64_t read_bytes;
	struct input_watcher watcher;

	bool is_gzip;
	z_stream zlib;
	struct buffer packed;
	uint64_t inflated_bytes;
	/// The last member of the gzip file was whole, and another may follow.
	bool is_between_members;

	/// If what the source gives is UTF-16.
	bool is_wide;
	iconv_t converter;

	/// What has been read. The bytes before `start` are taken.
	struct buffer window;
	size_t start;
	uint64_t window_offset;
	uint64_t line_count;
	bool has_ended;
	char *problem;
	bool is_over_limit;

	void *mapping;
	size_t mapping_bytes;
};

PRINTF_LIKE(2, 3) static void end_early(struct input *input, const char *format, ...)
{
	input->has_ended = true;
	if (input->problem)
		return;
	va_list arguments;
	va_start(arguments, format);
	input->problem = string_vformat(format, arguments);
	va_end(arguments);
}

static void inherit_problem(struct input *input)
{
	input->is_over_limit |= input->source->is_over_limit;
	if (input->source->problem)
		end_early(input, "%s", input->source->problem);
}

/// Appends a block of the file itself, or of the source. Returns false at its end.
static bool read_block(struct input *input, struct buffer *out)
{
	ssize_t got;
	if (input->source) {
		struct cursor block = input_peek(input->source, 1);
		got = (ssize_t)block.size;
		memcpy(buffer_reserve(out, got + 1), block.bytes, got);
		input_take(input->source, got);
		if (got == 0)
			inherit_problem(input);
	} else if (input->fd < 0) {
		struct cursor block;
		got = (ssize_t)MIN(cursor_left(&input->memory), (size_t)BLOCK_BYTES);
		if (got > 0 && cursor_slice(&input->memory, got, &block))
			memcpy(buffer_reserve(out, got), block.bytes, got);
	} else {
		do
			got = read(input->fd, buffer_reserve(out, BLOCK_BYTES), BLOCK_BYTES);
		while (got < 0 && errno == EINTR);
	}
	if (got < 0)
		end_early(input, "it cannot be read: %s", strerror(errno));
	if (got <= 0)
		return false;
	out->size += got;
	input->read_bytes += got;
	if (input->watcher.tell)
		input->watcher.tell(input->watcher.context, input->read_bytes);
	return true;
}

static bool has_packed_bytes(struct input *input)
{
	if (input->zlib.avail_in > 0)
		return true;
	input->packed.size = 0;
	if (!read_block(input, &input->packed))
		return false;
	input->zlib.next_in = input->packed.bytes;
	input->zlib.avail_in = input->packed.size;
	return true;
}

static void check_inflation(struct input *input)
{
	uint64_t packed_bytes = input->source ? input_read_bytes(input->source)
					      : input->read_bytes - input->zlib.avail_in;
	if (input->inflated_bytes <= MAX(FREE_INFLATED_BYTES, MAX_INFLATION * packed_bytes))
		return;
	input->is_over_limit = true;
	end_early(input, "it grows more than %d times when it is decompressed", MAX_INFLATION);
}

static void inflate_block(struct input *input)
{
	z_stream *zlib = &input->zlib;
	bool has_more = has_packed_bytes(input);
	if (input->is_between_members) {
		// Tapes and some archivers pad with zeros.
		if (!has_more || *zlib->next_in == 0) {
			input->has_ended = true;
			return;
		}
		inflateReset(zlib);
	}
	zlib->next_out = buffer_reserve(&input->window, BLOCK_BYTES);
	zlib->avail_out = BLOCK_BYTES;
	int status = inflate(zlib, Z_NO_FLUSH);
	input->window.size += BLOCK_BYTES - zlib->avail_out;
	input->inflated_bytes += BLOCK_BYTES - zlib->avail_out;
	input->is_between_members = status == Z_STREAM_END;

	struct short_text place = text_count(input->read_bytes - zlib->avail_in);
	if (status == Z_BUF_ERROR && !has_more)
		end_early(input, "its gzip data is cut at byte %s", place.text);
	else if (status != Z_OK && status != Z_STREAM_END)
		end_early(input, "its gzip data is corrupt before byte %s (%s)", place.text,
			  zlib->msg ? zlib->msg : zError(status));
	else
		check_inflation(input);
}

static void convert_block(struct input *input)
{
	const size_t widest_character_bytes = 4;
	struct cursor next = input_peek(input->source, widest_character_bytes);
	char *from = (char *)next.bytes;
	size_t left = next.size;
	char *to = (char *)buffer_reserve(&input->window, BLOCK_BYTES);
	size_t room = BLOCK_BYTES;
	iconv(input->converter, &from, &left, &to, &room);
	input->window.size += BLOCK_BYTES - room;
	input_take(input->source, next.size - left);
	if (left < next.size)
		return;
	input->has_ended = true;
	inherit_problem(input);
	if (left > 0)
		end_early(input, "its UTF-16 is cut or corrupt at byte %s",
			  text_count(input_offset(input->source)).text);
}

static size_t waiting_bytes(const struct input *input)
{
	return input->window.size - input->start;
}

static void fill(struct input *input, size_t size)
{
	if (input->start > 0) {
		memmove(input->window.bytes, input->window.bytes + input->start,
			waiting_bytes(input));
		input->window_offset += input->start;
		input->window.size -= input->start;
		input->start = 0;
	}
	while (input->window.size < size && !input->has_ended) {
		if (input->is_wide)
			convert_block(input);
		else if (input->is_gzip)
			inflate_block(input);
		else if (!read_block(input, &input->window))
			input->has_ended = true;
	}
	// Room to terminate a last line.
	buffer_reserve(&input->window, 1);
}

static bool comes_next(struct input *input, const char *bytes)
{
	struct cursor next = input_peek(input, strlen(bytes));
	return next.size >= strlen(bytes) && memcmp(next.bytes, bytes, strlen(bytes)) == 0;
}

static void begin_inflating(struct input *input)
{
	input->is_gzip = true;
	input->packed = input->window;
	input->window = (struct buffer){0};
	input->zlib.next_in = input->packed.bytes;
	input->zlib.avail_in = input->packed.size;
	if (inflateInit2(&input->zlib, GZIP_WINDOW_BITS) != Z_OK)
		end_early(input, "zlib cannot start");
	fill(input, 1);
}

static struct input *layer_over(struct input *source)
{
	struct input *input = memory_new(1, sizeof(*input));
	*input = (struct input){.fd = -1, .source = source};
	return input;
}

static struct input *begin_converting(struct input *wide)
{
	struct input *input = layer_over(wide);
	input->converter = iconv_open("UTF-8", "UTF-16");
	input->is_wide = (intptr_t)input->converter != -1;
	if (!input->is_wide)
		end_early(input, "it is UTF-16, which this C library cannot convert");
	fill(input, 1);
	return input;
}

static struct input *begin(struct input *input)
{
	if (comes_next(input, GZIP_MAGIC))
		begin_inflating(input);
	// pprof's files are gzipped under any name, so they often get gzipped again.
	if (comes_next(input, GZIP_MAGIC)) {
		input = layer_over(input);
		fill(input, 1);
		begin_inflating(input);
	}
	// Windows PowerShell writes UTF-16 where output is redirected.
	bool is_wide = comes_next(input, "\xff\xfe") || comes_next(input, "\xfe\xff");
	return is_wide ? begin_converting(input) : input;
}

struct error *input_open(const char *path, struct input **out)
{
	bool is_standard = strcmp(path, STANDARD_INPUT) == 0;
	int fd = is_standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
			     : open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_errno("cannot open %s", path);
	struct input *input = memory_new(1, sizeof(*input));
	struct stat info;
	input->fd = fd;
	input->is_regular = !is_standard && fstat(fd, &info) == 0 && S_ISREG(info.st_mode);
	*out = begin(input);
	return NULL;
}

struct input *input_adopt(int fd)
{
	struct input *input = memory_new(1, sizeof(*input));
	input->fd = fd;
	return begin(input);
}

struct input *input_over(const void *bytes, size_t size)
{
	struct input *input = memory_new(1, sizeof(*input));
	input->fd = -1;
	input->memory = cursor_over(bytes, size);
	return begin(input);
}

void input_watch(struct input *input, struct input_watcher watcher)
{
	while (input->source)
		input = input->source;
	input->watcher = watcher;
}

struct cursor input_peek(struct input *input, size_t size)
{
	if (!LIKELY(waiting_bytes(input) >= size) && !input->has_ended)
		fill(input, MIN(size, (size_t)MAX_PEEK_BYTES));
	return cursor_over(input->window.bytes + input->start, waiting_bytes(input));
}

void input_take(struct input *input, size_t size)
{
	input->start += MIN(size, waiting_bytes(input));
}

void input_skip_byte_order_mark(struct input *input)
{
	if (comes_next(input, UTF8_BYTE_ORDER_MARK))
		input_take(input, strlen(UTF8_BYTE_ORDER_MARK));
}

/// The length of the next line without its line feed, or all that is left if it has none.
static size_t find_line_end(struct input *input)
{
	for (size_t searched = 0;;) {
		struct cursor next = input_peek(input, searched + 1);
		const uint8_t *end = memchr(next.bytes + searched, '\n', next.size - searched);
		if (end)
			return end - next.bytes;
		if (next.size >= MAX_PEEK_BYTES) {
			input->is_over_limit = true;
			end_early(input, "line %s is longer than %d MiB",
				  text_count(input->line_count + 1).text, MAX_PEEK_BYTES >> 20);
		}
		if (input->has_ended)
			return next.size;
		searched = next.size;
	}
}

bool input_line(struct input *input, struct input_line *out)
{
	size_t length = find_line_end(input);
	bool is_ended = length < waiting_bytes(input);
	if (!is_ended && (length == 0 || input->problem))
		return false;
	char *text = (char *)input->window.bytes + input->start;
	input->start += length + is_ended;
	while (length > 0 && text[length - 1] == '\r')
		length--;
	text[length] = '\0';
	// Files that were joined have one at the start of each.
	if (*text == *UTF8_BYTE_ORDER_MARK && text_starts_with(text, UTF8_BYTE_ORDER_MARK)) {
		text += strlen(UTF8_BYTE_ORDER_MARK);
		length -= strlen(UTF8_BYTE_ORDER_MARK);
	}
	*out = (struct input_line){text, length, ++input->line_count, is_ended,
				   .is_corrupt = strlen(text) < length};
	return true;
}

static struct error *refuse_size(struct input *input, uint64_t limit_bytes)
{
	input->is_over_limit = true;
	end_early(input, "it is larger than %s", text_size((double)limit_bytes).text);
	return error_new("%s", input->problem);
}

static struct error *map_file(struct input *input, int fd, uint64_t limit_bytes)
{
	struct stat info;
	if (fstat(fd, &info) != 0)
		return error_errno("cannot find its size");
	if ((uint64_t)info.st_size > limit_bytes)
		return refuse_size(input, limit_bytes);
	if (info.st_size == 0)
		return NULL;
	void *mapping = mmap(NULL, info.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (mapping == MAP_FAILED)
		return error_errno("cannot map it");
	input->mapping = mapping;
	input->mapping_bytes = info.st_size;
	return NULL;
}

static struct error *map_copy(struct input *input, uint64_t limit_bytes)
{
	AUTO(fd_close) int fd = -1;
	struct error *err = scratch_file_new(&fd);
	if (err)
		return err;
	for (struct cursor block; (block = input_peek(input, 1)).size > 0;) {
		if (input_offset(input) + block.size > limit_bytes)
			return refuse_size(input, limit_bytes);
		if (!fd_write_all(fd, block.bytes, block.size))
			return error_hint(error_errno("cannot copy it to %s", scratch_parent()),
					  "set TMPDIR to a folder with room for it");
		input_take(input, block.size);
	}
	return map_file(input, fd, limit_bytes);
}

struct error *input_whole(struct input *input, uint64_t limit_bytes, struct cursor *out)
{
	if (!input_is_plain_file(input)) {
		struct cursor small = input_peek(input, MAX_PEEK_BYTES);
		if (input->has_ended && small.size <= limit_bytes) {
			*out = small;
			return NULL;
		}
	}
	struct error *err = input_is_plain_file(input) ? map_file(input, input->fd, limit_bytes)
						       : map_copy(input, limit_bytes);
	if (err)
		return err;
	if (input_is_plain_file(input))
		input->read_bytes = input->mapping_bytes;
	*out = cursor_over(input->mapping, input->mapping_bytes);
	return NULL;
}

uint64_t input_offset(const struct input *input)
{
	return input->window_offset + input->start;
}

uint64_t input_read_bytes(const struct input *input)
{
	while (input->source)
		input = input->source;
	return input->read_bytes;
}

bool input_is_plain_file(const struct input *input)
{
	return input->is_regular && !input->is_gzip;
}

const char *input_problem(const struct input *input)
{
	return input->problem;
}

bool input_is_over_limit(const struct input *input)
{
	return input->is_over_limit;
}

static ssize_t read_for_stream(void *input, char *out, size_t size)
{
	struct cursor next = input_peek(input, 1);
	size = MIN(size, next.size);
	memcpy(out, next.bytes, size);
	input_take(input, size);
	return (ssize_t)size;
}

static int close_for_stream(void *input)
{
	input_close(input);
	return 0;
}

FILE *input_into_stream(struct input *input)
{
	input_watch(input, (struct input_watcher){0});
	cookie_io_functions_t functions = {.read = read_for_stream, .close = close_for_stream};
	FILE *stream = fopencookie(input, "r", functions);
	// It fails only without memory.
	if (!stream)
		abort();
	return stream;
}

void input_close(struct input *input)
{
	if (input->source)
		input_close(input->source);
	if (input->is_wide)
		iconv_close(input->converter);
	if (input->is_gzip)
		inflateEnd(&input->zlib);
	if (input->mapping)
		munmap(input->mapping, input->mapping_bytes);
	fd_close(&input->fd);
	buffer_release(&input->packed);
	buffer_release(&input->window);
	free(input->problem);
	free(input);
}
