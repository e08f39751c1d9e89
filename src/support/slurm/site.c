/* SPDX-License-Identifier: MIT */
#include "support/slurm/site.h"

#include "core/base/text.h"
#include "support/slurm/hostlist.h"
#include "support/util/alloc.h"

static int read_beside(struct slurm_site *site, const char *name, struct slurm_file *file, struct xcd_error *error)
{
	AUTO_FREE char *path = slurm_config_path(&site->config, name);

	file->cluster = site->config.file.cluster;
	return slurm_file_read(site->host, path, file, error);
}

int slurm_site_read(struct slurm_site *site, const char *node_name, struct xcd_error *error)
{
	int status = slurm_config_read(site->host, node_name, &site->config, error);
	if (status < 0)
		return status;

	const char *plugstack = slurm_file_setting(&site->config.file, "PlugStackConfig").value;
	status = read_beside(site, *plugstack ? plugstack : "plugstack.conf", &site->plugstack, error);
	if (status < 0)
		return status;
	return read_beside(site, "gres.conf", &site->gres, error)
		       ?: read_beside(site, "cgroup.conf", &site->cgroup, error);
}

void slurm_site_clear(struct slurm_site *site)
{
	slurm_file_clear(&site->gres);
	slurm_file_clear(&site->cgroup);
	slurm_file_clear(&site->plugstack);
	slurm_config_clear(&site->config);
}

void slurm_cite(struct check *check, const struct slurm_file *file, const struct slurm_line *line)
{
	if (line)
		check_cite(check, line->file, line->number, NULL);
	else if (file->paths.count > 0)
		check_cite(check, file->paths.items[0], 0, NULL);
}

bool slurm_site_has_node(const struct slurm_site *site, struct check *check)
{
	const struct slurm_config *config = &site->config;

	if (!site->gpus)
		check_find(check, VERDICT_UNKNOWN, "this machine has no usable GPU; run this on a compute node too");
	else if (!config->node_name)
		check_find(check, VERDICT_UNKNOWN, "cannot tell which node this is; name it with --node");
	else if (!config->node_line)
		check_find(check, VERDICT_UNKNOWN, "slurm.conf has no node %s; name this one with --node",
			   config->node_name);
	return site->gpus && config->node_line;
}

int slurm_site_is_listed(const struct slurm_site *site, const struct slurm_line *line, const char *list,
			 struct xcd_error *error)
{
	AUTO_STRINGS struct xcd_strings names = { 0 };
	struct xcd_error cause;

	if (hostlist_expand(list, &names, &cause) < 0)
		return xcd_fail(error, -EBADMSG, "%s:%zu: %s", line->file, line->number, cause.message);
	return xcd_strings_contain(&names, site->config.node_name);
}

static void check_prolog(const struct slurm_site *site, struct check *check)
{
	/* The others imply the first. */
	static const char *const flags[] = { "Alloc", "Contain", "X11", "RunInJob", "ForceRequeueOnFail" };
	struct slurm_setting setting = slurm_file_setting(&site->config.file, "PrologFlags");

	slurm_cite(check, &site->config.file, setting.line);
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		if (slurm_list_has(setting.value, flags[i])) {
			check_find(check, VERDICT_PASS, "PrologFlags has %s, so the prolog runs at allocation",
				   flags[i]);
			return;
		}
	}
	check_find(check, VERDICT_FAIL,
		   "PrologFlags lacks Alloc, so a job's nodes are switched late, each as its first step asks");
	check_advise(check, "set PrologFlags=%s%sAlloc in slurm.conf", setting.value, *setting.value ? "," : "");
}

int slurm_site_check(const struct slurm_site *site, struct checks *checks, struct xcd_error *error)
{
	slurm_check_plugin(site, checks);
	check_prolog(site, checks_add(checks, "prolog"));
	return slurm_check_gres(site, checks, error)
		       ?: slurm_check_isolation(site, checks_add(checks, "isolation"), error);
}
