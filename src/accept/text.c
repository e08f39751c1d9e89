/* SPDX-License-Identifier: MIT */
#include "accept/text.h"

#include "accept/lines.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define JSON_LIMIT (8 * MIB)
#define MOST_OBJECTS 50000
#define MOST_TABLES 1000

/* Lines that the readers keep. Kernel messages are grouped instead, and may be any number. */
#define MOST_KEPT_LINES 100000

int fail_too_large(const char *name, struct xcd_error *error)
{
	return xcd_fail(error, -EFBIG, "with %s, the logs are larger than the limit of %s", name,
			xcd_size_text(MOST_BYTES).text);
}

int limit_json(const char *name, const char *text, struct xcd_error *error)
{
	for (size_t count = 1; (text = strpbrk(text, "{[")); text++, count++) {
		if (count > MOST_OBJECTS)
			return xcd_fail(error, -EFBIG, "%s has more than %d objects and lists", name, MOST_OBJECTS);
	}
	return 0;
}

static int limit_node(const struct judge *judge, const struct log *log, struct xcd_error *error)
{
	if (judge->bytes > MOST_BYTES)
		return fail_too_large(log->name, error);
	if (judge->log_count > MOST_FILES)
		return xcd_fail(error, -EFBIG, "with %s, there are more than %d logs", log->name, MOST_FILES);
	if (judge->kept_lines + log->texts.count > MOST_KEPT_LINES || judge->tables + log->table_count > MOST_TABLES)
		return xcd_fail(
			error, -EFBIG,
			"with %s, there are more than %d lines of results or %d tables, which no one node gives",
			log->name, MOST_KEPT_LINES, MOST_TABLES);
	return 0;
}

static int read_lines(struct judge *judge, struct lines *lines, struct stream *stream, char *block, size_t size,
		      struct xcd_error *error)
{
	while (size > 0) {
		if (size < BLOCK_SIZE && block[size - 1] != '\n')
			block[size++] = '\n';

		const char *last = memrchr(block, '\n', size) ?: memrchr(block, '\r', size);
		size_t whole = last ? (size_t)(last + 1 - block) : size;
		size_t count = 0;

		block[last ? whole - 1 : whole] = '\n';
		judge->bytes += whole;

		int status = lines_dispatch(lines, block, whole + !last, error) ?: limit_node(judge, lines->log, error);
		lines->log->line -= !last;
		size -= whole;
		memmove(block, block + whole, size);
		status = status ?: stream_read(stream, block + size, BLOCK_SIZE - size, &count, error);
		if (status < 0)
			return status;
		size += count;
	}
	return 0;
}

/* What only starts like JSON is read line by line after all. */
static int read_document(struct judge *judge, struct lines *lines, struct stream *stream, struct xcd_error *error)
{
	AUTO_FREE char *block = xreallocarray(NULL, BLOCK_SIZE + 1, 1);
	AUTO_FREE char *text = NULL;
	size_t size;

	int status = stream_read_all(stream, JSON_LIMIT, &text, &size, error);
	if (status == 0)
		status = limit_json(stream->name, text, error);
	if (status < 0)
		return status;
	if (strlen(text) == size && read_json(lines->log, xcd_after(text, BYTE_ORDER_MARK) ?: text)) {
		for (size_t i = 0; i < size; i++)
			lines->log->line += text[i] == '\n' || i + 1 == size;
		return 0;
	}

	struct stream again = { stream->name, -1, .data = text, .size = size };
	status = stream_read(&again, block, BLOCK_SIZE, &size, error);
	return status ?: read_lines(judge, lines, &again, block, size, error);
}

static bool starts_like_json(const char *data, size_t size)
{
	char start[64] = "";

	memcpy(start, data, MIN(size, sizeof(start) - 1));

	const char *cursor = xcd_after(start, BYTE_ORDER_MARK) ?: start;
	return cursor[strspn(cursor, "[ \t\r\n")] == '{';
}

int judge_read_text(struct judge *judge, struct stream *rest, struct stream *whole, const struct step *step,
		    char *block, size_t size, struct xcd_error *error)
{
	struct log *log = log_new(rest->name, step);
	struct lines lines = { log, &judge->kernel_options, judge_inventory(judge, false) };

	*APPEND(judge->logs, judge->log_count) = log;

	int status = starts_like_json(block, size) ? read_document(judge, &lines, whole, error)
						   : read_lines(judge, &lines, rest, block, size, error);
	status = status ?: limit_node(judge, log, error);
	judge->kept_lines += log->texts.count;
	judge->tables += log->table_count;
	return status;
}
