/* SPDX-License-Identifier: MIT */
#include "accept/stream.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "support/util/alloc.h"
#include "support/util/input.h"

int stream_unpack_error(const char *name, struct archive *archive, struct xcd_error *error)
{
	return xcd_fail(error, -EBADMSG, "cannot unpack %s: %s", name,
			archive_error_string(archive) ?: "it is damaged or cut short");
}

int stream_read(struct stream *stream, char *buffer, size_t room, size_t *size, struct xcd_error *error)
{
	*size = MIN(room, stream->size);
	if (*size) {
		memcpy(buffer, stream->data, *size);
		stream->data += *size;
		stream->size -= *size;
	}
	while (*size < room && (stream->archive || stream->fd >= 0)) {
		ssize_t count = stream->archive ? archive_read_data(stream->archive, buffer + *size, room - *size)
						: read(stream->fd, buffer + *size, room - *size);

		if (count < 0 && stream->archive)
			return stream_unpack_error(stream->name, stream->archive, error);
		if (count < 0 && errno != EINTR)
			return input_fail(stream->name, xcd_errno(), error);
		if (count == 0) {
			stream->archive = NULL;
			stream->fd = -1;
		}
		*size += MAX(count, 0);
	}
	return 0;
}

int stream_read_all(struct stream *stream, size_t limit, char **data, size_t *size, struct xcd_error *error)
{
	AUTO_FREE char *whole = NULL;
	size_t used = 0;

	for (size_t room = BLOCK_SIZE;; room *= 2) {
		size_t count;

		room = MIN(room, limit + 1);
		whole = xreallocarray(whole, room + 1, 1);

		int status = stream_read(stream, whole + used, room - used, &count, error);
		if (status < 0)
			return status;
		used += count;
		if (used > limit)
			return xcd_fail(error, -EFBIG, "%s is larger than the limit of %s", stream->name,
					xcd_size_text(limit).text);
		if (used < room)
			break;
	}
	whole[used] = '\0';
	*size = used;
	*data = TAKE(whole);
	return 0;
}

bool stream_is_packed(const char *data, size_t size)
{
	static const struct {
		size_t offset;
		size_t length;
		const char *bytes;
	} marks[] = {
		{ 0, 2, "\x1f\x8b" },	{ 4, 6, "1AY&SY" },    { 0, 5, "\3757zXZ" },	{ 0, 4, "\x28\xb5\x2f\xfd" },
		{ 0, 4, "PK\003\004" }, { 257, 6, "ustar\0" }, { 257, 8, "ustar  \0" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		if (size >= marks[i].offset + marks[i].length &&
		    memcmp(data + marks[i].offset, marks[i].bytes, marks[i].length) == 0)
			return true;
	}
	return false;
}

static la_ssize_t supply(struct archive *archive, void *context, const void **data)
{
	struct stream *stream = context;
	struct xcd_error error;
	size_t size;

	*data = stream->block;
	if (stream_read(stream, stream->block, BLOCK_SIZE, &size, &error) == 0)
		return (la_ssize_t)size;
	archive_set_error(archive, EIO, "%s", error.message);
	return ARCHIVE_FATAL;
}

int stream_unpack(struct stream *stream, struct archive **archive, struct xcd_error *error)
{
	*archive = must(archive_read_new());
	archive_read_support_filter_gzip(*archive);
	archive_read_support_filter_bzip2(*archive);
	archive_read_support_filter_xz(*archive);
	archive_read_support_filter_zstd(*archive);
	archive_read_support_format_tar(*archive);
	archive_read_support_format_zip_streamable(*archive);
	archive_read_support_format_empty(*archive);
	archive_read_support_format_raw(*archive);
	if (archive_read_open(*archive, stream, NULL, supply, NULL) != ARCHIVE_OK)
		return stream_unpack_error(stream->name, *archive, error);
	return 0;
}
