/* SPDX-License-Identifier: MIT */
/* What a quantization_config says about the size of a weight. */
#pragma once

#include "vllm/model.h"

/* Embeddings, norms, biases, routers and vision towers stay at 16 bits. */
struct vllm_precision {
	double attention_bytes;
	double mlp_bytes;
	double expert_bytes;
};

/* Also sets the model's `quantization`, `shard_multiple` and `sized`. */
struct vllm_precision vllm_quantization_read(const struct vllm_section *section, struct vllm_model *model);
