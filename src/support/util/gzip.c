/* SPDX-License-Identifier: MIT */
#include "support/util/gzip.h"

#define ZLIB_CONST
#include <limits.h>
#include <string.h>
#include <zlib.h>

#include "core/base/units.h"
#include "support/util/alloc.h"

#define GZIP_WINDOW_BITS (16 + MAX_WBITS)
#define FIRST_ROOM (64 * KIB)

static bool is_gzip(const void *data, size_t size)
{
	return size >= 2 && memcmp(data, "\x1f\x8b", 2) == 0;
}

int gzip_unpack(const char *name, const void *data, size_t size, size_t limit, char **content, size_t *content_size,
		struct xcd_error *error)
{
	if (!is_gzip(data, size)) {
		*content = memcpy(xcalloc(size, 1), data, size);
		*content_size = size;
		return 0;
	}

	AUTO(inflateEnd) z_stream stream = { .next_in = data, .avail_in = MIN(size, UINT_MAX) };
	AUTO_FREE char *buffer = NULL;
	size_t used = 0;
	int code = inflateInit2(&stream, GZIP_WINDOW_BITS);

	while (code == Z_OK && used <= limit) {
		if (stream.avail_out == 0) {
			stream.avail_out = MIN(MIN(used + FIRST_ROOM, limit + 1 - used), UINT_MAX);
			buffer = xreallocarray(buffer, used + stream.avail_out, 1);
			stream.next_out = (Bytef *)buffer + used;
		}
		code = inflate(&stream, Z_NO_FLUSH);
		used = (char *)stream.next_out - buffer;
		if (code == Z_STREAM_END && is_gzip(stream.next_in, stream.avail_in))
			code = inflateReset(&stream);
	}
	if (code == Z_MEM_ERROR)
		out_of_memory();
	if (used > limit)
		return xcd_fail(error, -EFBIG, "%s unpacks to more than the limit of %s", name,
				xcd_size_text(limit).text);
	if (code != Z_STREAM_END)
		return xcd_fail(error, -EBADMSG, "%s is not a whole gzip file: it is %s; copy it again", name,
				code == Z_BUF_ERROR ? "cut off" : "damaged");
	*content = TAKE(buffer);
	*content_size = used;
	return 0;
}
