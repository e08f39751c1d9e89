/* SPDX-License-Identifier: MIT */
#include "cli/judging.h"

#include "accept/criteria.h"

const struct cli_option judging_options[] = {
	{ "gpu-model", "MODEL", .help = "use the criteria of this model, rather than of the one detected" },
	{ "site", "FILE", .help = "a YAML file with the site's limits, tolerances, waivers and attestation" },
	{ "literal", .help = "apply AMD's guide to the letter" },
	{ "only", "ID", .help = "judge only this check, or those below it", .repeats = true },
	{ "skip", "ID", .help = "leave out this check, or those below it", .repeats = true },
	{ 0 },
};

static void describe_ids(json_object *parent, const char *key, const struct xcd_strings *ids)
{
	json_object *list = json_add_array(parent, key);

	for (size_t i = 0; i < ids->count; i++)
		json_add_text(list, NULL, ids->items[i]);
}

static void describe(const struct judging *judging, json_object *document)
{
	json_add_bool(document, "literal", judging->literal);
	if (!selection_is_partial(&judging->selection)) {
		json_add_null(document, "selection");
		return;
	}

	json_object *selection = json_add_object(document, "selection");
	describe_ids(selection, "only", &judging->selection.only);
	describe_ids(selection, "skip", &judging->selection.skip);
}

int judging_parse(struct cli *cli, const char *const ids[], struct judging *judging)
{
	const char *model = cli_value(cli, "gpu-model");
	const char *site = cli_value(cli, "site");

	judging->literal = cli_flag(cli, "literal");
	cli_values(cli, "only", &judging->selection.only);
	cli_values(cli, "skip", &judging->selection.skip);

	int status = selection_validate(&judging->selection, ids, &cli->error);
	if (status == 0 && model)
		status = xcd_model_find(model, &judging->model, &cli->error);
	if (status == 0 && site)
		status = site_load(site, &judging->site, &cli->error);
	if (status == 0 && cli->json)
		describe(judging, cli->json);
	return status;
}

void judging_clear(struct judging *judging)
{
	site_clear(&judging->site);
	selection_clear(&judging->selection);
}

int judging_rulebook(struct cli *cli, struct judging *judging, struct rulebook **rulebook)
{
	int status = judging_parse(cli, accept_check_ids, judging);
	const struct rulebook_options options = { judging->model, &judging->site, &judging->selection,
						  judging->literal };

	return status ?: rulebook_new(&options, rulebook, &cli->error);
}
