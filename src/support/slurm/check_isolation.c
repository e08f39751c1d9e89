/* SPDX-License-Identifier: MIT */
/* A switch renumbers the node's devices, so jobs that share a node must each see only their own. */
#include "core/base/text.h"
#include "support/slurm/site.h"

static bool is_true(const char *value)
{
	return slurm_list_has("yes,true,up,1", value);
}

/* Gives 1 if the node may be in the partition. A node set can choose by feature, so any one is taken to have it. */
static int may_be_member(const struct slurm_site *site, const struct slurm_line *line, const char *nodes,
			 struct xcd_error *error)
{
	const struct slurm_file *file = &site->config.file;

	if (xcd_equal_fold(nodes, "ALL"))
		return 1;
	for (size_t i = 0; i < file->line_count; i++) {
		const struct slurm_line *set = &file->lines[i];

		if (!slurm_line_starts(set, "NodeSet") || !slurm_list_has(nodes, slurm_line_value(set, "NodeSet")))
			continue;

		const char *members = slurm_line_value(set, "Nodes");
		if (!members || xcd_equal_fold(members, "ALL") || slurm_line_value(set, "Feature"))
			return 1;

		int listed = slurm_site_is_listed(site, set, members, error);
		if (listed != 0)
			return listed;
	}
	return nodes[strspn(nodes, " ")] ? slurm_site_is_listed(site, line, nodes, error) : 0;
}

/* Leaves `*shared` alone if every partition of the node gives it to one job at a time. */
static int find_shared_partition(const struct slurm_site *site, const struct slurm_line **shared,
				 struct xcd_error *error)
{
	const struct slurm_file *file = &site->config.file;
	bool by_node = xcd_equal(slurm_file_setting(file, "SelectType").value, "select/linear");
	const char *usual_sharing = "NO";
	const char *usual_nodes = "";

	for (size_t i = 0; i < file->line_count; i++) {
		const struct slurm_line *line = &file->lines[i];

		if (!slurm_line_starts(line, "PartitionName"))
			continue;

		const char *sharing = slurm_line_value(line, "OverSubscribe") ?: slurm_line_value(line, "Shared");
		const char *nodes = slurm_line_value(line, "Nodes") ?: usual_nodes;
		sharing = sharing ?: usual_sharing;
		if (xcd_equal_fold(slurm_line_value(line, "PartitionName"), "DEFAULT")) {
			usual_sharing = sharing;
			usual_nodes = nodes;
			continue;
		}
		if (xcd_equal_fold(sharing, "EXCLUSIVE") || (by_node && xcd_equal_fold(sharing, "NO")))
			continue;

		int member = may_be_member(site, line, nodes, error);
		if (member != 0) {
			*shared = line;
			return MIN(member, 0);
		}
	}
	return 0;
}

int slurm_check_isolation(const struct slurm_site *site, struct check *check, struct xcd_error *error)
{
	struct slurm_setting constrain = slurm_file_setting(&site->cgroup, "ConstrainDevices");
	struct slurm_setting tasks = slurm_file_setting(&site->config.file, "TaskPlugin");
	bool has_plugin = slurm_list_has(tasks.value, "task/cgroup") || slurm_list_has(tasks.value, "cgroup");
	const struct slurm_line *shared = NULL;

	slurm_cite(check, &site->cgroup, constrain.line);
	slurm_cite(check, &site->config.file, tasks.line);
	if (has_plugin && is_true(constrain.value)) {
		check_find(check, VERDICT_PASS, "Slurm confines each job to its own GPUs");
		return 0;
	}
	if (!slurm_site_has_node(site, check))
		return 0;
	if (site->gpus->count == 1) {
		check_find(check, VERDICT_PASS, "devices are not confined, but the node has only one GPU");
		return 0;
	}

	int status = find_shared_partition(site, &shared, error);
	if (status < 0)
		return status;
	if (!shared) {
		check_find(check, VERDICT_PASS, "devices are not confined, but no partition lets jobs share the node");
		return 0;
	}
	slurm_cite(check, &site->config.file, shared);
	check_find(
		check, VERDICT_FAIL,
		"jobs in the partition %s share nodes, but %s, so a job with only some of the GPUs cannot switch them",
		slurm_line_value(shared, "PartitionName"),
		has_plugin ? "ConstrainDevices is off" : "TaskPlugin lacks task/cgroup");
	check_advise(check,
		     "set ConstrainDevices=yes in cgroup.conf and add task/cgroup to TaskPlugin in slurm.conf, or "
		     "give the partition OverSubscribe=EXCLUSIVE");
	return 0;
}
