/* SPDX-License-Identifier: MIT */
/* Bytes from a descriptor, from memory or from inside an archive, with a look at the first of them. */
#pragma once

#include <archive.h>

#include "core/base/error.h"

/* What is read at a time. A longer line is read in pieces. */
#define BLOCK_SIZE (60 << 10)

struct stream {
	const char *name;
	int fd;			 /* read after `data`, or -1 */
	struct archive *archive; /* likewise, or NULL */
	const char *data;	 /* read first */
	size_t size;
	char *block; /* for stream_unpack */
};

/* Fills the buffer unless the stream ends. */
int stream_read(struct stream *stream, char *buffer, size_t room, size_t *size, struct xcd_error *error);

/* The rest, with a NUL after it. */
int stream_read_all(struct stream *stream, size_t limit, char **data, size_t *size, struct xcd_error *error);

/* Whether data that starts so is compressed, or an archive. */
bool stream_is_packed(const char *data, size_t size);

/* A compressed file that is no archive has one entry, of the format ARCHIVE_FORMAT_RAW. Free `*archive` in any case. */
int stream_unpack(struct stream *stream, struct archive **archive, struct xcd_error *error);
int stream_unpack_error(const char *name, struct archive *archive, struct xcd_error *error);

DEFINE_RELEASE(struct archive, archive_read_free)
#define AUTO_ARCHIVE AUTO(archive_read_free_at)
