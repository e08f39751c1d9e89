/* SPDX-License-Identifier: MIT */
/* Slurm's files, as a bundle: slurm.conf, gres.conf, cgroup.conf, plugstack.conf and the plugin that it names. */
#include "fuzz.h"
#include "support/check/render.h"
#include "support/slurm/site.h"

static void try_check(struct xcd_host *host)
{
	static struct slurm_gpus gpus;
	AUTO_SLURM_SITE struct slurm_site site = { host, &gpus };
	AUTO_CHECKS struct checks checks = { 0 };

	REQUIRE(gpus.count || slurm_gpus_find(fuzz_fixed_host(), fuzz_fixed_node(), &gpus, NULL, NULL) == 0);
	if (fuzz_ok(slurm_site_read(&site, NULL, fuzz_error())) &&
	    fuzz_ok(slurm_site_check(&site, &checks, fuzz_error())))
		checks_print(&checks, fuzz_sink());
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_HOST struct xcd_host *host = fuzz_host(data, size);

	try_check(host);
	return 0;
}
