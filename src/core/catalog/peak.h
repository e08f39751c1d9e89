/* SPDX-License-Identifier: MIT */
/* Peak throughput: CUs x clock x operations per clock. Dense, with a fused multiply-add counting as two. */
#pragma once

#include "core/catalog/model.h"

enum xcd_operation {
	XCD_VECTOR_FP64,
	XCD_VECTOR_FP32, /* from CDNA3 on, this counts packed instructions */
	XCD_PACKED_FP32,
	XCD_VECTOR_FP16,
	XCD_VECTOR_INT8,
	XCD_MATRIX_FP64,
	XCD_MATRIX_FP32,
	XCD_MATRIX_TF32,
	XCD_MATRIX_FP16,
	XCD_MATRIX_BF16,
	XCD_MATRIX_FP8,
	XCD_MATRIX_INT8,
	XCD_MATRIX_FP6,
	XCD_MATRIX_FP4,
	XCD_OPERATIONS,
};

/* "matrix_fp16" for JSON, and "Matrix FP16" for people. */
const char *xcd_operation_name(enum xcd_operation operation);
const char *xcd_operation_label(enum xcd_operation operation);

/* Per CU, for an architecture such as "CDNA3". 0 if there is no such instruction or its rate is unknown. */
int xcd_operations_per_clock(const char *architecture, enum xcd_operation operation);

/* Operations per second of `cus` CUs at the model's peak clock; 0 if unknown. */
uint64_t xcd_model_peak(const struct xcd_model *model, enum xcd_operation operation, int cus);
