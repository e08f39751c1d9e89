/* SPDX-License-Identifier: MIT */
/* Bytes from a descriptor, from memory or from inside an archive, with a look at the first of them. */
#pragma once

#include <archive.h>

#include "support/util/gzip.h"

/* What is read at a time. A longer line is read in pieces. */
#define BLOCK_SIZE (60 << 10)

struct stream {
	const char *name;
	int fd;			 /* read after `data`, or -1 */
	struct archive *archive; /* likewise, or NULL */
	const char *data;	 /* read first */
	size_t size;
};

/* Start from { 0 }. */
struct unpacker {
	struct archive *archive;
	struct stream *stream;
	struct gzip *gzip; /* between the two, or NULL */
	char *packed;
	char *block;
	int status; /* of the first read that failed below the archive */
	struct xcd_error error;
};

/* Fills the buffer unless the stream ends. */
int stream_read(struct stream *stream, char *buffer, size_t room, size_t *size, struct xcd_error *error);

/* The rest, with a NUL after it. */
int stream_read_all(struct stream *stream, size_t limit, char **data, size_t *size, struct xcd_error *error);

/* Whether data that starts so is compressed, or an archive. */
bool stream_is_packed(const char *data, size_t size);

/* A compressed file that is no archive has one entry, of the format ARCHIVE_FORMAT_RAW. */
int unpacker_open(struct unpacker *unpacker, struct stream *stream, uint64_t limit, struct xcd_error *error);

/* Takes the status of reading the entries. Gives the failure that caused it, or one that only the checksum shows. */
int unpacker_finish(struct unpacker *unpacker, int status, struct xcd_error *error);

void unpacker_clear(struct unpacker *unpacker);
#define AUTO_UNPACKER AUTO(unpacker_clear)

int stream_unpack_error(const char *name, struct archive *archive, struct xcd_error *error);
