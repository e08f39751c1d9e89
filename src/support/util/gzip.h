/* SPDX-License-Identifier: MIT */
/* gzip data in memory. libarchive's own filter checks no checksum, and has no limit on what it unpacks. */
#pragma once

#include "core/base/error.h"

/* Gives the content, or a copy of data that is not gzip's. -EFBIG beyond `limit` bytes; `name` is for messages. */
int gzip_unpack(const char *name, const void *data, size_t size, size_t limit, char **content, size_t *content_size,
		struct xcd_error *error);
