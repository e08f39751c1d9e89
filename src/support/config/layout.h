/* SPDX-License-Identifier: MIT */
/* The layout file, which names partition layouts for a whole fleet. docs/partitioning.md has the format. */
#pragma once

#include <stdio.h>

#include "core/partition/plan.h"
#include "support/config/yaml.h"

/* Checks every layout, so that a mistake shows on the first node rather than on the one that needs it. */
int layout_choose(const struct config *file, const char *name, const struct config **layout, struct xcd_error *error);

/* What the chosen layout asks of this node. */
int layout_request(const struct config *layout, const struct xcd_node *node, struct xcd_request *request,
		   struct xcd_error *error);

/* A file whose one layout is the node's present state. Writes nothing on failure. */
int layout_export(const struct xcd_node *node, FILE *stream, struct xcd_error *error);
