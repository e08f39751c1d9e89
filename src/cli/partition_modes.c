/* SPDX-License-Identifier: MIT */
#include "cli/commands.h"
#include "core/base/text.h"
#include "core/catalog/support.h"
#include "support/render/table.h"

static const struct cli_option options[] = {
	{ "rocm", "VERSION", .help = "judge for this ROCm release: what needs a newer one is unvalidated" },
	{ 0 },
};

static const struct table_column columns[] = {
	{ "MODE" },
	{ "SUPPORT" },
	{ "MIN ROCM" },
	{ "DEVICES", COLUMN_RIGHT },
	{ "XCDS", COLUMN_RIGHT },
	{ "CUS", COLUMN_RIGHT },
	{ "MEMORY", COLUMN_RIGHT },
};

static const enum xcd_memory_mode memory_modes[] = { XCD_NPS1, XCD_NPS2, XCD_NPS4 };

/* "6.4", "7.0.2" or "6.3.1-48" as a number that orders them; 0 for what is no version. */
static uint64_t version_rank(const char *text)
{
	char copy[32];
	char *cursor = copy;
	uint64_t rank = 0;

	if (!xcd_is_digit(*text) || !xcd_format(copy, sizeof(copy), "%.*s", (int)strcspn(text, "-"), text))
		return 0;
	for (int part = 0; part < 3; part++) {
		uint64_t number;

		if (xcd_parse_u64(xcd_next_word(&cursor, ".") ?: "0", 10, &number) < 0 || number >= 1000)
			return 0;
		rank = rank * 1000 + number;
	}
	return rank;
}

static void add_mode(struct table *table, json_object *list, struct xcd_mode mode, struct xcd_mode_support support)
{
	if (list) {
		json_object *object = json_add_object(list, NULL);

		json_add_mode(object, mode);
		json_add_text(object, "support", xcd_support_name(support.support));
		json_add_text(object, "min_rocm", support.min_rocm);
		json_add_amount(object, "devices", support.devices);
		json_add_amount(object, "xcds", support.xcds);
		json_add_amount(object, "cus", support.cus);
		json_add_amount(object, "memory_bytes", support.memory_bytes);
	}
	if (support.support == XCD_IMPOSSIBLE)
		return;
	table_row(table);
	table_text(table, xcd_mode_text(mode).text);
	table_text(table, xcd_support_name(support.support));
	table_color(table, support.support == XCD_VALIDATED ? "green" : "yellow");
	table_text(table, support.min_rocm);
	table_amount(table, support.devices);
	table_amount(table, support.xcds);
	table_amount(table, support.cus);
	table_size(table, support.memory_bytes);
}

static int run(struct cli *cli)
{
	AUTO_TABLE struct table *table = table_new(columns, ARRAY_SIZE(columns));
	const char *rocm = cli_value(cli, "rocm");
	const struct xcd_model *model;

	if (rocm && !version_rank(rocm))
		return xcd_fail(&cli->error, -EINVAL, "--rocm takes a release such as 6.4 or 7.0.2, not '%s'", rocm);

	int status = cli_choose_model(cli, cli->operands.count ? cli->operands.items[0] : NULL, &model);
	if (status < 0)
		return status;
	if (cli->json)
		json_add_text(cli->json, "model", model->name);

	json_object *list = cli->json ? json_add_array(cli->json, "modes") : NULL;
	for (size_t i = 0; i < ARRAY_SIZE(memory_modes); i++) {
		for (enum xcd_compute_mode compute = XCD_SPX; compute <= XCD_CPX; compute++) {
			struct xcd_mode mode = { compute, memory_modes[i] };
			struct xcd_mode_support support = xcd_model_support(model, mode);

			if (rocm && support.min_rocm && version_rank(rocm) < version_rank(support.min_rocm))
				support.support = XCD_UNVALIDATED;
			add_mode(table, list, mode, support);
		}
	}
	if (cli->json)
		return EXIT_YES;
	if (model->xcds == 0) {
		printf("%s has no partition modes.\n", model->name);
		return EXIT_YES;
	}
	table_print(table, stdout);
	printf("\nSizes are for one device. Any other mode is impossible on %s.\n"
	       "Unvalidated: the driver accepts the mode, but AMD has not validated it.\n",
	       model->name);
	return EXIT_YES;
}

const struct command command_partition_modes = {
	.name = "partition modes",
	.operands = "[MODEL]",
	.most_operands = 1,
	.summary = "list the partition modes of a model",
	.description = "List the modes of MODEL, or of this node's GPUs: whether AMD has validated each, from which "
		       "ROCm release, and the devices that it gives.",
	.examples = "xcdctl partition modes MI300A\n"
		    "xcdctl partition modes MI300X --rocm 6.3",
	.options = { options },
	.run = run,
};
