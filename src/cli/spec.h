/* SPDX-License-Identifier: MIT */
/* What `xcdctl spec` has chosen to show. */
#pragma once

#include "core/catalog/architecture.h"
#include "core/catalog/support.h"
#include "support/render/json.h"

struct spec_entry {
	const struct xcd_model *model;
	struct xcd_mode mode;		 /* unknown for a whole package */
	struct xcd_mode_support figures; /* of one partition, or of the package */
};

struct spec {
	struct spec_entry *entries;
	size_t entry_count;
	const struct xcd_architecture **architectures;
	size_t architecture_count;
};

void spec_add_json(const struct spec *spec, json_object *document);
void spec_print_architectures(const struct spec *spec);
void spec_print_list(const struct spec *spec);
void spec_print_details(const struct spec *spec);
