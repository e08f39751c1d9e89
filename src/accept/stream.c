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

static int read_packed_block(void *context, const void **data, size_t *size, struct xcd_error *error)
{
	struct unpacker *unpacker = context;

	*data = unpacker->packed;
	return stream_read(unpacker->stream, unpacker->packed, BLOCK_SIZE, size, error);
}

static la_ssize_t supply(UNUSED struct archive *archive, void *context, const void **data)
{
	struct unpacker *unpacker = context;
	size_t size = 0;

	*data = unpacker->block;
	if (unpacker->status == 0 && unpacker->gzip)
		unpacker->status = gzip_read(unpacker->gzip, unpacker->block, BLOCK_SIZE, &size, &unpacker->error);
	else if (unpacker->status == 0)
		unpacker->status = read_packed_block(unpacker, data, &size, &unpacker->error);
	return unpacker->status < 0 ? ARCHIVE_FATAL : (la_ssize_t)size;
}

int unpacker_open(struct unpacker *unpacker, struct stream *stream, uint64_t limit, struct xcd_error *error)
{
	struct archive *archive = must(archive_read_new());

	unpacker->archive = archive;
	unpacker->stream = stream;
	unpacker->packed = xreallocarray(NULL, BLOCK_SIZE, 1);
	unpacker->block = xreallocarray(NULL, BLOCK_SIZE, 1);
	if (gzip_has_mark(stream->data, stream->size))
		unpacker->gzip = gzip_new(stream->name, limit, NULL, 0, read_packed_block, unpacker);

	archive_read_support_filter_bzip2(archive);
	archive_read_support_filter_xz(archive);
	archive_read_support_filter_zstd(archive);
	archive_read_support_format_tar(archive);
	archive_read_support_format_zip_streamable(archive);
	archive_read_support_format_empty(archive);
	archive_read_support_format_raw(archive);
	if (archive_read_open(archive, unpacker, NULL, supply, NULL) != ARCHIVE_OK)
		return stream_unpack_error(stream->name, archive, error);
	return 0;
}

int unpacker_finish(struct unpacker *unpacker, int status, struct xcd_error *error)
{
	if (unpacker->status < 0)
		return xcd_fail(error, unpacker->status, "%s", unpacker->error.message);
	return status == 0 && unpacker->gzip ? gzip_check_rest(unpacker->gzip, error) : status;
}

void unpacker_clear(struct unpacker *unpacker)
{
	archive_read_free(unpacker->archive);
	gzip_free_at(&unpacker->gzip);
	free(unpacker->packed);
	free(unpacker->block);
}
