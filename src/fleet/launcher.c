/* SPDX-License-Identifier: MIT */
#include "fleet/launcher.h"

#include <sys/mman.h>

#include "core/base/file.h"
#include "core/base/text.h"
#include "support/slurm/hostlist.h"
#include "support/slurm/launch.h"
#include "support/util/alloc.h"

#define SURVEY_LIMIT_MS 60000
#define LARGEST_SURVEY (64 << 20)

struct slurm_node {
	char partition[128];
	char state[64];
	int gpus;
};

int launcher_survey(const struct fleet_run *run, char **survey, struct xcd_error *error)
{
	if (run->via != VIA_SLURM)
		return 0;

	AUTO_CLOSE int fd = memfd_create("sinfo", MFD_CLOEXEC);
	AUTO_FREE char *nodes = hostlist_fold(&run->nodes);
	char *const arguments[] = { "sinfo",   "--all", "--noheader", "--Node", "--format=%N %P %T %G",
				    "--nodes", nodes,	NULL };

	int status = launch_run(&(struct launch){ arguments, SURVEY_LIMIT_MS, .output_fd = MAX(fd, 0) }, error);
	if (status == -ENOENT || status > 0)
		return xcd_fail(error, -ENODATA, "Slurm's sinfo %s; where Slurm is not up yet, use --via clush",
				status > 0 ? "failed" : "is not on the PATH");
	if (status < 0)
		return status;
	if (lseek(fd, 0, SEEK_SET) < 0 || xcd_read_all(fd, LARGEST_SURVEY, survey, NULL) < 0)
		return xcd_fail(error, -EIO, "cannot read what sinfo said");
	return 0;
}

/* "gpu:mi300a:4(S:0-3),nic:2" has 4. */
static int count_gpus(const char *resources)
{
	int total = 0;

	for (const char *at = resources; (at = strstr(at, "gpu:")); at++) {
		const char *colon = memrchr(at, ':', strcspn(at, ",("));

		if (at == resources || at[-1] == ',')
			total += (int)MIN(strtoul(colon + 1, NULL, 10), 1024);
	}
	return total;
}

/* A node has a line for each of its partitions, and the default one is marked with a star. */
static bool find_slurm_node(const char *survey, const char *name, struct slurm_node *node)
{
	bool found = false;

	for (const char *line = survey; *line; line += strcspn(line, "\n"), line += *line == '\n') {
		const char *rest = xcd_after(line, name);

		if (!rest || *rest != ' ')
			continue;

		AUTO_FREE char *fields = xstrndup(rest, strcspn(rest, "\n"));
		char *cursor = fields;
		const char *partition = xcd_next_word(&cursor, " ") ?: "";
		if (found && !xcd_ends_with(partition, "*"))
			continue;
		xcd_format(node->partition, sizeof(node->partition), "%.*s", (int)strcspn(partition, "*"), partition);
		xcd_copy(node->state, sizeof(node->state), xcd_next_word(&cursor, " ") ?: "");
		node->gpus = count_gpus(cursor);
		found = true;
	}
	return found;
}

static void add_owned(struct xcd_strings *arguments, char *argument)
{
	xstrings_add(arguments, argument);
	free(argument);
}

static int add_srun(const struct fleet_run *run, const char *survey, const char *name, struct xcd_strings *arguments,
		    struct xcd_error *error)
{
	static const char *const fixed[] = {
		"srun",	   "--job-name=xcdctl-accept", "--nodes=1",    "--ntasks=1", "--exclusive",
		"--mem=0", "--cpu-bind=none",	       "--input=none", "--chdir=/",  "--quiet"
	};
	static const char *const unusable[] = { "down", "drain", "fail", "inval", "future" };
	struct slurm_node node;

	if (!find_slurm_node(survey, name, &node))
		return xcd_fail(error, -EHOSTDOWN, "Slurm has no such node in any partition");
	for (size_t i = 0; i < ARRAY_SIZE(unusable); i++) {
		if (xcd_after(node.state, unusable[i]))
			return xcd_fail(error, -EHOSTDOWN, "Slurm has it as %s; resume it, or use --via clush",
					node.state);
	}

	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++)
		xstrings_add(arguments, fixed[i]);
	add_owned(arguments, xasprintf("--nodelist=%s", name));
	add_owned(arguments, xasprintf("--partition=%s", node.partition));
	add_owned(arguments, xasprintf("--immediate=%d", (int)howmany(run->start_limit_ms, 1000)));
	/* An exclusive job holds all GPUs, but its step sees only those that it asks for. */
	if (node.gpus > 0)
		add_owned(arguments, xasprintf("--gres=gpu:%d", node.gpus));
	return 0;
}

static void add_clush(const char *name, struct xcd_strings *arguments)
{
	static const char *const fixed[] = { "clush", "--nostdin", "-N", "-S", "--command_timeout=0", "-w" };

	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++)
		xstrings_add(arguments, fixed[i]);
	xstrings_add(arguments, name);
}

int launcher_arguments(const struct fleet_run *run, const char *survey, const char *node, const char *command,
		       struct xcd_strings *arguments, struct xcd_error *error)
{
	if (run->via == VIA_CLUSH)
		add_clush(node, arguments);
	else if (add_srun(run, survey, node, arguments, error) < 0)
		return -EHOSTDOWN;

	for (size_t i = 0; i < run->launcher_options.count; i++)
		xstrings_add(arguments, run->launcher_options.items[i]);
	if (run->via == VIA_SLURM) {
		xstrings_add(arguments, "/bin/sh");
		xstrings_add(arguments, "-c");
	}
	xstrings_add(arguments, command);
	return 0;
}
