/* SPDX-License-Identifier: MIT */
/* From a stream of text to a log, within the limits on what one node may bring. */
#pragma once

#include "accept/evidence.h"
#include "accept/stream.h"
#include "core/base/units.h"

#define MOST_FILES 10000
#define MOST_BYTES (8 * GIB)

/*
 * `block` has room for one byte more than BLOCK_SIZE, and holds the first `size` bytes. `rest` gives what follows them,
 * and `whole` gives the text from its start; only one of the two is read.
 */
int judge_read_text(struct judge *judge, struct stream *rest, struct stream *whole, const struct step *step,
		    char *block, size_t size, struct xcd_error *error);

/* An empty object takes three bytes of text, and hundreds once it is parsed. */
int limit_json(const char *name, const char *text, struct xcd_error *error);

int fail_too_large(const char *name, struct xcd_error *error);
