/* SPDX-License-Identifier: MIT */
/* Peak throughput. */
#include "core/catalog/peak.h"

#include "core/catalog/architecture.h"

#define HZ_PER_MHZ UINT64_C(1000000)

static const struct {
	const char *name;
	const char *label;
} operations[XCD_OPERATIONS] = {
	[XCD_VECTOR_FP64] = { "vector_fp64", "Vector FP64" }, [XCD_VECTOR_FP32] = { "vector_fp32", "Vector FP32" },
	[XCD_PACKED_FP32] = { "packed_fp32", "Packed FP32" }, [XCD_VECTOR_FP16] = { "vector_fp16", "Vector FP16" },
	[XCD_VECTOR_INT8] = { "vector_int8", "Vector INT8" }, [XCD_MATRIX_FP64] = { "matrix_fp64", "Matrix FP64" },
	[XCD_MATRIX_FP32] = { "matrix_fp32", "Matrix FP32" }, [XCD_MATRIX_TF32] = { "matrix_tf32", "Matrix TF32" },
	[XCD_MATRIX_FP16] = { "matrix_fp16", "Matrix FP16" }, [XCD_MATRIX_BF16] = { "matrix_bf16", "Matrix BF16" },
	[XCD_MATRIX_FP8] = { "matrix_fp8", "Matrix FP8" },    [XCD_MATRIX_INT8] = { "matrix_int8", "Matrix INT8" },
	[XCD_MATRIX_FP6] = { "matrix_fp6", "Matrix FP6" },    [XCD_MATRIX_FP4] = { "matrix_fp4", "Matrix FP4" },
};

const char *xcd_operation_name(enum xcd_operation operation)
{
	return operations[operation].name;
}

const char *xcd_operation_label(enum xcd_operation operation)
{
	return operations[operation].label;
}

int xcd_operations_per_clock(const char *architecture, enum xcd_operation operation)
{
	const struct xcd_architecture *found;

	if (xcd_architecture_find(architecture, &found, NULL) < 0)
		return 0;
	return found->operations_per_clock[operation];
}

uint64_t xcd_model_peak(const struct xcd_model *model, enum xcd_operation operation, int cus)
{
	return HZ_PER_MHZ * model->clock_mhz * cus * xcd_operations_per_clock(model->architecture, operation);
}
