/* SPDX-License-Identifier: MIT */
#include "profile/readers/lines.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "core/base/units.h"
#include "support/util/alloc.h"
#include "support/util/input.h"

#define FIRST_READ_BYTES ((size_t)64 << 10)
#define LEAST_READ_BYTES ((size_t)4 << 10)
#define MOST_READ_BYTES ((size_t)128 << 10)
#define MOST_DECODED_BYTES ((size_t)32 << 20)

struct lines {
	char *path;
	int fd;
	gzFile gzip;
	bool at_end;
	uint64_t number;
	uint64_t last_number;
	size_t typical_length;

	/* Read from the file, but not yet handed out. */
	char *ahead;
	size_t ahead_start;
	size_t ahead_end;
};

void lines_free(struct lines *lines)
{
	if (!lines)
		return;
	if (lines->gzip)
		gzclose(lines->gzip);
	xcd_close_at(&lines->fd);
	free(lines->ahead);
	free(lines->path);
	free(lines);
}

uint64_t lines_last_number(const struct lines *lines)
{
	return lines->last_number;
}

static ssize_t read_file(struct lines *lines, char *buffer, size_t size, struct xcd_error *error)
{
	if (!lines->gzip) {
		ssize_t got = TEMP_FAILURE_RETRY(read(lines->fd, buffer, size));

		return got < 0 ? input_fail(lines->path, xcd_errno(), error) : got;
	}

	int got = gzread(lines->gzip, buffer, size);
	int code = Z_OK;
	if (got <= 0)
		gzerror(lines->gzip, &code);
	if (code == Z_OK)
		return got;
	return xcd_fail(error, -EBADMSG, "%s:%" PRIu64 ": the gzip data is %s; copy the file again", lines->path,
			lines->number + 1, code == Z_BUF_ERROR ? "cut off" : "damaged");
}

static ssize_t read_more(struct lines *lines, char *buffer, size_t size, struct xcd_error *error)
{
	size_t held = MIN(size, lines->ahead_end - lines->ahead_start);

	if (held > 0) {
		memcpy(buffer, lines->ahead + lines->ahead_start, held);
		lines->ahead_start += held;
		return (ssize_t)held;
	}
	return lines->at_end ? 0 : read_file(lines, buffer, size, error);
}

/* `text` is the end of what the last read_more gave. */
static void put_back(struct lines *lines, const char *text, size_t size)
{
	if (lines->ahead_start < lines->ahead_end) {
		lines->ahead_start -= size;
		return;
	}
	lines->ahead = xreallocarray(lines->ahead, size + 1, 1);
	memcpy(lines->ahead, text, size);
	lines->ahead_start = 0;
	lines->ahead_end = size;
}

static int read_ahead(struct lines *lines, size_t size, struct xcd_error *error)
{
	lines->ahead = xreallocarray(lines->ahead, size + 1, 1);
	while (lines->ahead_end < size && !lines->at_end) {
		ssize_t got = read_file(lines, lines->ahead + lines->ahead_end, size - lines->ahead_end, error);

		if (got < 0)
			return (int)got;
		lines->ahead_end += got;
		lines->at_end = got == 0;
	}
	lines->ahead[lines->ahead_end] = '\0';
	return 0;
}

/* UTF-16 and bare CRs come only from an editor or a spreadsheet, and so in files that fit in memory. */
static int settle_encoding(struct lines *lines, struct xcd_error *error)
{
	const char *text = lines->ahead;
	size_t size = lines->ahead_end;

	if (size >= 4 && memcmp(text, "PK\3\4", 4) == 0)
		return xcd_fail(error, -EBADMSG, "%s is a workbook or a zip archive; save it as CSV", lines->path);
	if (!memchr(text, '\0', MIN(size, 4)) && (memchr(text, '\n', size) || !memchr(text, '\r', size))) {
		lines->ahead_start = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
		return 0;
	}

	int status = read_ahead(lines, MOST_DECODED_BYTES, error);
	if (status < 0)
		return status;
	if (!lines->at_end)
		return xcd_fail(error, -EFBIG, "%s is not UTF-8 with LF or CRLF, and is over %s; save it as UTF-8",
				lines->path, xcd_size_text(MOST_DECODED_BYTES).text);
	return input_decode(lines->path, &lines->ahead, &lines->ahead_end, error);
}

int lines_open(const char *path, struct lines **result, struct xcd_error *error)
{
	AUTO(lines_free_at) struct lines *lines = xcalloc(1, sizeof(*lines));
	struct stat file;
	char magic[2];

	lines->path = xstrdup(path);
	lines->fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	if (lines->fd < 0 || fstat(lines->fd, &file) < 0)
		return input_fail(path, xcd_errno(), error);
	if (!S_ISREG(file.st_mode))
		return xcd_fail(error, -EINVAL, "%s is not a regular file", path);
	if (pread(lines->fd, magic, sizeof(magic), 0) == sizeof(magic) && memcmp(magic, "\x1f\x8b", 2) == 0)
		lines->gzip = must(gzdopen(xcd_take_fd(&lines->fd), "rb"));

	lines->ahead = xcalloc(FIRST_READ_BYTES, 1);

	ssize_t got = read_file(lines, lines->ahead, FIRST_READ_BYTES, error);
	if (got < 0)
		return (int)got;
	lines->ahead_end = got;

	int status = settle_encoding(lines, error);
	if (status == 0)
		*result = TAKE(lines);
	return status;
}

/* A spreadsheet saves an empty row as its separators. */
static bool is_blank(const char *text, size_t length)
{
	size_t at = 0;

	while (at < length && (text[at] == ',' || text[at] == ';' || text[at] == '\t'))
		at++;
	return at == length;
}

static void add_line(struct lines *lines, struct line_batch *batch, size_t start, size_t end, bool unfinished)
{
	lines->number++;
	while (end > start && (batch->text[end - 1] == '\r' || batch->text[end - 1] == ' '))
		end--;
	if (is_blank(batch->text + start, end - start))
		return;
	batch->lines[batch->count++] = (struct line){ start, end - start, lines->number, unfinished };
	lines->last_number = lines->number;
	lines->typical_length = end - start;
}

static void make_room(struct line_batch *batch, size_t size)
{
	if (size + LINE_MARGIN <= batch->capacity)
		return;

	size_t capacity = size + size / 4 + LINE_MARGIN;
	batch->text = xreallocarray(batch->text, capacity, 1);
	memset(batch->text + batch->capacity, 0, capacity - batch->capacity);
	batch->capacity = capacity;
}

int lines_read(struct lines *lines, size_t wanted, struct line_batch *batch, struct xcd_error *error)
{
	size_t start = LINE_MARGIN;
	size_t end = LINE_MARGIN;

	batch->count = 0;
	while (batch->count < wanted) {
		const char *newline = end > start ? memchr(batch->text + start, '\n', end - start) : NULL;
		size_t stop = newline ? (size_t)(newline - batch->text) : end;

		if (stop - start > MOST_LINE_BYTES)
			return xcd_fail(error, -EFBIG, "%s:%" PRIu64 ": the line is longer than the limit of %s",
					lines->path, lines->number + 1, xcd_size_text(MOST_LINE_BYTES).text);
		if (newline) {
			add_line(lines, batch, start, stop, false);
			start = stop + 1;
			continue;
		}

		/* Blank lines must not fill the buffer. */
		const struct line *last = batch->count > 0 ? &batch->lines[batch->count - 1] : NULL;
		size_t kept = last ? last->offset + last->length : LINE_MARGIN;
		if (start - kept > LEAST_READ_BYTES) {
			memmove(batch->text + kept, batch->text + start, end - start);
			end -= start - kept;
			start = kept;
		}

		/* Little more than the batch needs, since the rest is copied twice. */
		size_t size = MIN((wanted - batch->count) * lines->typical_length + LEAST_READ_BYTES, MOST_READ_BYTES);
		make_room(batch, end + size);

		ssize_t got = read_more(lines, batch->text + end, size, error);
		if (got < 0)
			return (int)got;
		if (got == 0) {
			if (end > start)
				add_line(lines, batch, start, end, true);
			return 0;
		}
		end += got;
	}
	if (end > start)
		put_back(lines, batch->text + start, end - start);
	return 0;
}
