/* SPDX-License-Identifier: MIT */
/* Text files as people save them. */
#pragma once

#include "core/base/error.h"

/* Reads a whole file of at most `limit` bytes, or standard input for "-". A NUL follows the data. */
int input_read(const char *path, size_t limit, char **data, size_t *size, struct xcd_error *error);

/* The same, passed through input_decode. */
int input_read_text(const char *path, size_t limit, char **text, struct xcd_error *error);

/*
 * Makes UTF-8 with plain newlines of UTF-16, a byte order mark, CRLF and CR, and refuses binary data.
 * `*data` is allocated, has a NUL after its `*size` bytes, and may be replaced. `name` is for messages.
 */
int input_decode(const char *name, char **data, size_t *size, struct xcd_error *error);

/* For a file that was found in a folder rather than named: a pipe there would be waited for without end. */
int input_require_regular(const char *path, struct xcd_error *error);

/* What to call `path` in a message. */
const char *input_name(const char *path);

/* Reports a file of the user's that could not be read, which is bad input whatever the errno. */
int input_fail(const char *path, int status, struct xcd_error *error);
