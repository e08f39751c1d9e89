/* SPDX-License-Identifier: MIT */
#include "cli/commands.h"
#include "cli/switching.h"
#include "core/partition/journal.h"

static const struct cli_option options[] = {
	{ "discard", .help = "give up the unfinished switch and leave the GPUs as they are" },
	{ 0 },
};

static int report(struct cli *cli, const char *outcome, const char *sentence)
{
	if (cli->json)
		json_add_text(cli->json, "recovery", outcome);
	else
		puts(sentence);
	return 0;
}

static int discard(struct cli *cli)
{
	struct xcd_plan plan;

	if (xcd_journal_load(cli->host, &plan, NULL) == 0 && xcd_plan_changes_memory(&plan))
		xcd_warn(&cli->warnings, "wish_stands", "the driver may still change to %s at its next reload",
			 xcd_memory_mode_name(plan.steps[0].to.memory));
	return xcd_state_remove(cli->host, XCD_JOURNAL, &cli->error)
		       ?: report(cli, "discarded", "The record of the switch is gone.");
}

static int recover(struct cli *cli, struct xcd_switch *change)
{
	enum xcd_recovery recovery = XCD_RECOVERY_NOT_NEEDED;
	AUTO_CLOSE int lock = -1;
	int status = 0;

	if (xcd_journal_exists(cli->host)) {
		status = switching_lock(cli, change, &lock);
		if (status == 0 && cli_flag(cli, "discard"))
			return discard(cli);
		if (status == 0)
			status = xcd_partition_recover(change, &recovery, &cli->error);
	}
	if (status < 0)
		return status;
	if (recovery == XCD_RECOVERY_FINISHED)
		return report(cli, "finished", "The unfinished switch is now complete.");
	if (recovery == XCD_RECOVERY_UNDONE)
		return report(cli, "undone", "The unfinished switch was undone.");
	return report(cli, "not_needed", "No switch is unfinished.");
}

static int run(struct cli *cli)
{
	struct xcd_switch change;

	int status = cli_open_host(cli) ?: switching_setup(cli, &change);
	return status ?: switching_finish(cli, recover(cli, &change));
}

const struct command command_partition_recover = {
	.name = "partition recover",
	.summary = "settle a switch that was killed or left unfinished",
	.description =
		"Settle the switch that is on record as unfinished. A change of compute modes is undone, unless "
		"every GPU already has its new mode. A change of memory mode cannot be undone, so it is finished; "
		"that takes a reload option if the driver has not been reloaded yet.",
	.examples = "xcdctl partition recover\n"
		    "xcdctl partition recover --reload",
	.options = { switching_options, options },
	.run = run,
};
