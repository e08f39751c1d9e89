/* SPDX-License-Identifier: MIT */
/* The inside of a graph, for its compiler. A node comes after its operands. */
#pragma once

#include "profile/engine/graph.h"

enum node_kind {
	NODE_CONSTANT,
	NODE_COLUMN,
	NODE_OPERATION,
};

/* It has no padding, and unused members are 0, since its bytes are compared. */
struct node {
	double value;
	uint16_t kind;
	uint16_t operation;
	int32_t column;
	expression left;
	expression right;
};

size_t graph_size(const struct graph *graph);
struct node graph_node(const struct graph *graph, expression number);
