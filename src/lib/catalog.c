/* SPDX-License-Identifier: MIT */
/* The public face of the catalog. */
#include <xcdctl/xcdctl.h>

#include "core/catalog/model.h"

const struct xcd_model *xcd_catalog_get_model(size_t index)
{
	return index < xcd_model_count() ? xcd_model_at(index) : NULL;
}

int xcd_catalog_find_model(const char *query, const struct xcd_model **model, struct xcd_error *error)
{
	return xcd_model_find(query, model, error);
}

const char *xcd_model_get_name(const struct xcd_model *model)
{
	return model->name;
}

const char *xcd_model_get_architecture(const struct xcd_model *model)
{
	return model->architecture;
}

const char *xcd_model_get_llvm_target(const struct xcd_model *model)
{
	return model->llvm_target;
}

int xcd_model_get_cus(const struct xcd_model *model)
{
	return model->cus;
}

int xcd_model_get_xcds(const struct xcd_model *model)
{
	return model->xcds;
}

uint64_t xcd_model_get_memory_bytes(const struct xcd_model *model)
{
	return model->memory_bytes;
}
