/* SPDX-License-Identifier: MIT */
/* The parts of the catalog that `xcdctl spec` does not reach. */
#include "core/catalog/peak.h"
#include "core/catalog/support.h"
#include "unit.h"

static void test_identify(UNUSED void **state)
{
	static const struct {
		struct xcd_model_clues clues;
		const char *name;
	} cases[] = {
		{ { 0x74a1, 0, 304, 192 * GIB }, "MI300X" },
		{ { 0x74a1, -1, 266, 168 * GIB }, "MI300X" }, /* seven of eight partitions */
		{ { 0x74a0, 0, 228, 64 * GIB }, "MI300A" },
		{ { 0x74b6, -1 }, "MI308X" },
		{ { 0x7408, -1 }, "MI250X" },
		{ { 0x740c, 1, 110, 68702699520 }, "MI250X" },
		{ { 0x740c, 1, 104 }, "MI250" },
		{ { 0x740c, 1, 0, 64 * GIB }, "none" },
		{ { 0x740c, 1, 50 }, "none" },
		{ { 0x66a1, 6 }, "Radeon Pro VII" },
		{ { 0x66a1, 2, 64 }, "MI60" },
		{ { 0x66a1, 2, 60, 32 * GIB - 16 * MIB }, "MI50 (32GB)" },
		{ { 0x66a1, 2, 60, 16 * GIB - 16 * MIB }, "MI50 (16GB)" },
		{ { 0x66a1, 2, 60 }, "none" },
		{ { 0x66a1, -1, 60, 16 * GIB }, "none" },
		{ { 0x1234, -1, 304, 192 * GIB }, "none" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct xcd_model *model = xcd_model_identify(&cases[i].clues);

		assert_string_equal(model ? model->name : "none", cases[i].name);
	}
}

static void test_each_name_finds_its_model(UNUSED void **state)
{
	for (size_t i = 0; i < xcd_model_count(); i++) {
		const struct xcd_model *model = NULL;

		assert_int_equal(xcd_model_find(xcd_model_at(i)->name, &model, NULL), 0);
		assert_ptr_equal(model, xcd_model_at(i));
	}
	assert_null(xcd_model_at(xcd_model_count()));
}

static void test_find_refuses_to_choose(UNUSED void **state)
{
	const struct xcd_model *model;
	struct xcd_error error;

	assert_int_equal(xcd_model_find("740c", &model, &error), -EINVAL);
	assert_contains(error.message, "MI250X or MI250");
	assert_int_equal(xcd_model_find("gfx1103", &model, &error), -EINVAL);
	assert_contains(error.message, " or 5 more");
}

static void test_a_mode_without_memory_means_nps1(UNUSED void **state)
{
	const struct xcd_model *model;

	assert_int_equal(xcd_model_find("MI300X", &model, NULL), 0);
	assert_int_equal(xcd_model_support(model, (struct xcd_mode){ XCD_CPX }).support, XCD_UNVALIDATED);
	assert_int_equal(xcd_model_support(model, (struct xcd_mode){ XCD_TPX }).devices, 0);
	assert_int_equal(xcd_model_require(model, (struct xcd_mode){ 0 }, NULL), -EOPNOTSUPP);
}

static void test_rates_by_architecture(UNUSED void **state)
{
	assert_int_equal(xcd_operations_per_clock("CDNA3", XCD_MATRIX_FP16), 2048);
	assert_int_equal(xcd_operations_per_clock("CDNA", XCD_MATRIX_FP64), 0);
	assert_int_equal(xcd_operations_per_clock("Hopper", XCD_MATRIX_FP16), 0);
}

static void test_target_names(UNUSED void **state)
{
	static const struct {
		uint64_t version;
		const char *name;
	} cases[] = { { 90010, "gfx90a" }, { 90402, "gfx942" }, { 90500, "gfx950" }, { 110001, "gfx1101" } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char name[16];

		xcd_llvm_target_name(cases[i].version, name, sizeof(name));
		assert_string_equal(name, cases[i].name);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_identify),
		cmocka_unit_test(test_each_name_finds_its_model),
		cmocka_unit_test(test_find_refuses_to_choose),
		cmocka_unit_test(test_a_mode_without_memory_means_nps1),
		cmocka_unit_test(test_rates_by_architecture),
		cmocka_unit_test(test_target_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
