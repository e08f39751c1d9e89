/* SPDX-License-Identifier: MIT */
/* Slurm's files, as a bundle: slurm.conf with what it includes. */
#include "fuzz.h"
#include "support/slurm/config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_HOST struct xcd_host *host = fuzz_host(data, size);
	AUTO_SLURM_CONFIG struct slurm_config config = { 0 };

	if (!fuzz_ok(slurm_config_read(host, NULL, &config, fuzz_error())))
		return 0;
	fuzz_ok(slurm_config_gres_count(&config, "gpu", fuzz_error()));
	slurm_list_has(slurm_file_setting(&config.file, "GresTypes").value, "gpu");
	return 0;
}
