/* SPDX-License-Identifier: MIT */
/* Reading gzip data. libarchive's own filter checks no checksum, and unpacks layer upon layer without a limit. */
#pragma once

#include "core/base/error.h"

/* Gives the next block, which has no size at the end. */
typedef int (*gzip_source)(void *context, const void **data, size_t *size, struct xcd_error *error);

struct gzip;

bool gzip_has_mark(const void *data, size_t size);

/* Reads `data` and then `more`, unless that is NULL. Beyond `limit` bytes of content, reading gives -EFBIG. */
struct gzip *gzip_new(const char *name, uint64_t limit, const void *data, size_t size, gzip_source more, void *context);
void gzip_free(struct gzip *gzip);
DEFINE_RELEASE(struct gzip, gzip_free)
#define AUTO_GZIP AUTO(gzip_free_at)

/* Fills the buffer unless the content ends. */
int gzip_read(struct gzip *gzip, char *buffer, size_t room, size_t *size, struct xcd_error *error);

/* The checksum comes last, so content cannot be trusted until it has been read to the end. This reads the rest. */
int gzip_check_rest(struct gzip *gzip, struct xcd_error *error);

/* All the content, or a copy of data that is not gzip's. */
int gzip_unpack(const char *name, size_t limit, const void *data, size_t size, char **content, size_t *content_size,
		struct xcd_error *error);
