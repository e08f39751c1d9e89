/* SPDX-License-Identifier: MIT */
/* A query's choice of dispatches, by kernel, dispatch ID and GPU. */
#pragma once

#include "profile/engine/query.h"
#include "profile/readers/cursor.h"

struct filter {
	struct names kernels;
	struct names dispatches; /* the bytes of doubles, as are the GPUs */
	struct names gpus;
};

void filter_prepare(struct filter *filter, const struct query *query);
void filter_clear(struct filter *filter);

/* Closes up the chosen rows in the block's first `slot_count` columns. */
void filter_apply(const struct filter *filter, struct block *block, size_t slot_count);
