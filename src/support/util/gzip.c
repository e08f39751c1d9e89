/* SPDX-License-Identifier: MIT */
#include "support/util/gzip.h"

#define ZLIB_CONST
#include <limits.h>
#include <string.h>
#include <zlib.h>

#include "core/base/units.h"
#include "support/util/alloc.h"

#define MARK "\x1f\x8b"
#define WINDOW_BITS (16 + MAX_WBITS)
#define BLOCK_BYTES (32 * KIB)

struct gzip {
	const char *name;
	uint64_t limit;
	uint64_t unpacked;
	gzip_source more;
	void *context;
	z_stream stream;
	bool after_member; /* another may follow, or padding, or nothing */
};

bool gzip_has_mark(const void *data, size_t size)
{
	return size >= strlen(MARK) && memcmp(data, MARK, strlen(MARK)) == 0;
}

struct gzip *gzip_new(const char *name, uint64_t limit, const void *data, size_t size, gzip_source more, void *context)
{
	struct gzip *gzip = xcalloc(1, sizeof(*gzip));

	*gzip = (struct gzip){ .name = name, .limit = limit, .more = more, .context = context };
	gzip->stream = (z_stream){ .next_in = data, .avail_in = MIN(size, UINT_MAX) };
	if (inflateInit2(&gzip->stream, WINDOW_BITS) != Z_OK)
		out_of_memory();
	return gzip;
}

void gzip_free(struct gzip *gzip)
{
	inflateEnd(&gzip->stream);
	free(gzip);
}

static int refill(struct gzip *gzip, struct xcd_error *error)
{
	const void *data = NULL;
	size_t size = 0;

	if (gzip->stream.avail_in > 0 || !gzip->more)
		return 0;

	int status = gzip->more(gzip->context, &data, &size, error);
	gzip->stream.next_in = data;
	gzip->stream.avail_in = size;
	return status;
}

int gzip_read(struct gzip *gzip, char *buffer, size_t room, size_t *size, struct xcd_error *error)
{
	z_stream *stream = &gzip->stream;

	stream->next_out = (Bytef *)buffer;
	stream->avail_out = MIN(room, UINT_MAX);
	while (stream->avail_out > 0) {
		int status = refill(gzip, error);

		if (status < 0)
			return status;
		if (gzip->after_member && (stream->avail_in == 0 || *stream->next_in != *MARK))
			break;
		if (gzip->after_member)
			inflateReset(stream);

		int code = inflate(stream, Z_NO_FLUSH);
		if (code == Z_MEM_ERROR)
			out_of_memory();
		if (code != Z_OK && code != Z_STREAM_END)
			return xcd_fail(error, -EBADMSG, "cannot unpack %s: it is %s; copy it again", gzip->name,
					code == Z_BUF_ERROR ? "cut off" : "damaged");
		gzip->after_member = code == Z_STREAM_END;
	}
	*size = (char *)stream->next_out - buffer;
	gzip->unpacked += *size;
	if (gzip->unpacked > gzip->limit)
		return xcd_fail(error, -EFBIG, "%s unpacks to more than the limit of %s", gzip->name,
				xcd_size_text(gzip->limit).text);
	return 0;
}

int gzip_check_rest(struct gzip *gzip, struct xcd_error *error)
{
	char block[BLOCK_BYTES];
	size_t size = sizeof(block);
	int status = 0;

	while (status == 0 && size == sizeof(block))
		status = gzip_read(gzip, block, sizeof(block), &size, error);
	return status;
}

int gzip_unpack(const char *name, size_t limit, const void *data, size_t size, char **content, size_t *content_size,
		struct xcd_error *error)
{
	if (!gzip_has_mark(data, size)) {
		*content = memcpy(xcalloc(size, 1), data, size);
		*content_size = size;
		return 0;
	}

	AUTO_GZIP struct gzip *gzip = gzip_new(name, limit, data, size, NULL, NULL);
	AUTO_FREE char *buffer = NULL;
	size_t used = 0;

	for (size_t room = 0; used == room;) {
		size_t count;

		room = MIN(2 * room + BLOCK_BYTES, limit + 1);
		buffer = xreallocarray(buffer, room, 1);

		int status = gzip_read(gzip, buffer + used, room - used, &count, error);
		if (status < 0)
			return status;
		used += count;
	}
	*content = TAKE(buffer);
	*content_size = used;
	return 0;
}
