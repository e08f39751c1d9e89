/* SPDX-License-Identifier: MIT */
/* GPU products, from data/catalog. A quantity is for the whole package unless it says otherwise, and 0 if unknown. */
#pragma once

#include "core/base/error.h"

struct xcd_model {
	const char *name;	  /* "MI300X" */
	const char *architecture; /* "CDNA3" */
	const char *llvm_target;  /* "gfx942" */
	int cus;
	int wavefront;
	int xcds;	 /* 0 for a product that has none, and so cannot be partitioned */
	int pci_devices; /* per package: 2 for MI250 and MI250X, else 1 */
	int clock_mhz;
	uint64_t memory_bytes;
	uint64_t memory_bytes_per_second;
	bool shares_host_memory; /* an APU */
};

size_t xcd_model_count(void);
const struct xcd_model *xcd_model_at(size_t index);

/* The one model that a name, LLVM target or PCI id means. -EINVAL with a suggestion or the candidates otherwise. */
int xcd_model_find(const char *query, const struct xcd_model **model, struct xcd_error *error);

/* What a node says about one PCI device. */
struct xcd_model_clues {
	unsigned pci_id;
	int revision;	       /* -1 if unknown */
	int cus;	       /* of the whole PCI device; 0 if unknown */
	uint64_t memory_bytes; /* likewise */
};

/* NULL if the clues fit no model, or several. */
const struct xcd_model *xcd_model_identify(const struct xcd_model_clues *clues);

/* "gfx90a" for KFD's gfx_target_version 90010. */
void xcd_llvm_target_name(uint64_t gfx_target_version, char *name, size_t size);
