/* SPDX-License-Identifier: MIT */
/* The node that a command works on. */
#include <sys/stat.h>

#include "cli/cli.h"
#include "support/sim/sim.h"

static int open_chosen(struct cli *cli)
{
	const char *spec = cli_value(cli, "sim");
	const char *root = cli_value(cli, "sysroot") ?: "/";

	if (spec)
		return sim_open(spec, &cli->host, &cli->error);
	return xcd_host_open_directory(root, &cli->host, &cli->error);
}

int cli_open_host(struct cli *cli)
{
	if (cli->host)
		return 0;

	int status = open_chosen(cli);
	if (status < 0)
		return status;

	cli->host->timeout_ms = cli->timeout_ms;
	if (cli->json)
		json_add_text(cli->json, "source", xcd_source_name(cli->host->source));
	else if (cli->host->source == XCD_SOURCE_SIMULATED)
		cli_note("this node is simulated");
	return 0;
}
