/* SPDX-License-Identifier: MIT */
/* The counters of an earlier moment, so that only what is new counts. docs/health.md has the format. */
#pragma once

#include "health/survey.h"
#include "support/klog/klog.h"
#include "support/render/json.h"

#define BASELINE_LIMIT (1 << 20)

/* Start from { 0 }, which is no baseline: everything is new. */
struct baseline {
	json_object *document;
};

int baseline_load(const char *path, struct baseline *baseline, struct xcd_error *error);
int baseline_parse(const char *name, const char *text, struct baseline *baseline, struct xcd_error *error);
void baseline_clear(struct baseline *baseline);
#define AUTO_BASELINE AUTO(baseline_clear)

/* A counter that cannot be read now keeps its value from `earlier`, so that what was accepted stays accepted. */
int baseline_save(const char *path, const struct survey *survey, const struct baseline *earlier,
		  struct xcd_error *error);

bool baseline_is_of_this_boot(const struct baseline *baseline, const struct survey *survey);

/* Where the kernel log stood. False if that says nothing about this boot's. */
bool baseline_log_position(const struct baseline *baseline, const struct survey *survey,
			   struct klog_position *position);

/* The addresses that had a GPU. */
void baseline_list_gpus(const struct baseline *baseline, struct xcd_strings *bdfs);

/* The names of counters. */
#define COUNTER_RETIRED_PAGES "retired_pages" /* the only one that outlasts a boot */
struct counter_name {
	char text[80];
};

struct counter_name counter_of_aer(const struct xcd_hop *hop, enum xcd_aer_class severity);
struct counter_name counter_of_ras(const struct xcd_ras_block *block, enum xcd_ras_class severity);
extern const char *const aer_class_names[XCD_AER_CLASSES];
extern const char *const ras_class_names[XCD_RAS_CLASSES];
extern const char *const tick_names[XCD_METRIC_COUNT]; /* NULL for what counts no ticks */

/* XCD_UNKNOWN if the baseline lacks the counter, or it was of another boot or of another GPU at this address. */
int64_t baseline_value(const struct baseline *baseline, const struct survey *survey, const struct surveyed_gpu *gpu,
		       const char *counter);

/* How much of `value` is new. All of it is, if the counter has started again. */
int64_t baseline_increase(const struct baseline *baseline, const struct survey *survey, const struct surveyed_gpu *gpu,
			  const char *counter, int64_t value);
