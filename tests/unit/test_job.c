/* SPDX-License-Identifier: MIT */
/* Slurm's configuration as the prolog reads it, and random lives of jobs on the simulator. */
#include "unit.h"

#include <stdio.h>

#include "core/base/text.h"
#include "core/job/conf.h"
#include "core/job/ledger.h"
#include "core/job/script.h"
#include "core/job/task.h"
#include "support/sim/sim.h"
#include "support/util/alloc.h"

#define GPUS 3
#define SEEDS 60
#define ROUNDS 24
#define NEVER (-1)

#define SLURM_CONF "ClusterName=big\\nPrologFlags=Alloc\\nTaskPlugin=task/affinity,task/cgroup\\n"
#define ALL_FILES \
	"Name=gpu MultipleFiles=/dev/dri/renderD[128-133]\\n" \
	"Name=gpu MultipleFiles=/dev/dri/renderD[136-141]\\n" \
	"Name=gpu MultipleFiles=/dev/dri/renderD[144-149]\\n"

/* The text of a "put" has its newlines spelled out. */
static void order(struct xcd_host *host, const char *format, ...) PRINTF_LIKE(2, 3);

static void order(struct xcd_host *host, const char *format, ...)
{
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	assert_int_equal(xcd_host_write(host, text, XCD_SIM_DIR "/control"), 0);
}

static struct xcd_host *open_node(const char *gres_conf)
{
	struct xcd_host *host;

	assert_int_equal(sim_open("3xMI300A", &host, NULL), 0);
	order(host, "put etc/slurm/slurm.conf " SLURM_CONF);
	order(host, "put etc/slurm/gres.conf %s", gres_conf);
	return host;
}

static struct xcd_site_source source_of(struct xcd_host *host)
{
	return (struct xcd_site_source){ host, "/etc/slurm/slurm.conf", "n007" };
}

static int collect(const char *name, void *text)
{
	return xcd_append(text, 128, "%s ", name) ? 0 : -ENOSPC;
}

static int ignore(UNUSED const char *name, UNUSED void *context)
{
	return 0;
}

/* The expected names are those of `scontrol show hostnames`. */
static void lists_expand_as_in_slurm(UNUSED void **state)
{
	static const char *const good[][2] = {
		{ "n[08-10,3],login", "n08 n09 n10 n3 login " },
		{ "r[1-2]n[9-10]", "r1n9 r1n10 r2n9 r2n10 " },
		{ "a,,b,", "a b " },
	};
	static const char *const bad[] = { "n[", "n[]", "n[2-1]", "n[1-]", "n[a]", "n[1,]", "n[0-999999999]" };

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		char names[128] = "";

		assert_int_equal(xcd_conf_expand(good[i][0], collect, names), 0);
		assert_string_equal(names, good[i][1]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(xcd_conf_expand(bad[i], ignore, NULL), -EINVAL);
}

/* What is expected is each index's PCI domain, then "shared" if so; or part of the message. */
static void gres_conf_maps_indices(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ ALL_FILES, "012" },
		{ "Name=gpu File=/dev/dri/renderD[144,128]", "20" },
		{ "name = GPU  file = \"/dev/dri/card8\" # File=/dev/dri/card0\\x0d\\n", "1" },
		{ "Name=gpu \\\\ # more\\n File=/dev/dri/renderD136\\n\\nName=nic File=/dev/null", "1" },
		{ "NodeName=n[1-9] Name=gpu File=/x\\nNodeName=a,n[001-064] Name=gpu File=/dev/dri/renderD144", "2" },
		{ "AutoDetect=nvml\\nNodeName=n007 AutoDetect=off Name=gpu File=/dev/dri/renderD128", "0" },
		{ "Include more-%c.conf\\nName=gpu File=/dev/dri/renderD128", "10" },
		{ "include /etc/slurm/more-*.conf", "1" },
		{ "Name=gpu File=/dev/dri/renderD[136-137]", "11shared" },
		{ "Name=gpu File=/dev/dri/renderD128\\nName=shard Count=4", "0shared" },
		{ "AutoDetect=rsmi\\n" ALL_FILES, "uses AutoDetect" },
		{ "Name=gpu Count=3", "without device files" },
		{ "Name=gpu File=/dev/kfd", "/dev/kfd, which is no render node" },
		{ "Name=gpu File=/dev/dri/renderD[128", "bad list" },
		{ "Name=gpu Type=a File=/dev/dri/card0\\nName=gpu Type=b File=/dev/dri/card8", "several types" },
		{ "Include gres.conf", "includes go over 8 deep" },
		{ "Include absent.conf", "cannot read /etc/slurm/absent.conf" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_HOST struct xcd_host *host = open_node(cases[i][0]);
		struct xcd_site_source source = source_of(host);
		struct xcd_error error;
		struct xcd_site site;
		char found[32] = "";

		order(host, "put etc/slurm/more-big.conf Name=gpu File=/dev/dri/renderD136");
		if (xcd_site_read(host, &source, &site, &error) < 0) {
			assert_false(xcd_is_digit(*cases[i][1]));
			assert_contains(error.message, cases[i][1]);
			continue;
		}
		for (size_t j = 0; j < site.gpu_count; j++)
			xcd_append(found, sizeof(found), "%c", site.gpus[j].bdf[3]);
		xcd_append(found, sizeof(found), "%s", site.shared ? "shared" : "");
		assert_string_equal(found, cases[i][1]);
	}
}

static void isolation_takes_all_its_settings(UNUSED void **state)
{
	static const struct {
		const char *slurm, *cgroup, *gres;
		bool isolates, allocates, shared;
	} cases[] = {
		{ SLURM_CONF, "ConstrainDevices=yes", ALL_FILES, true, true },
		{ "TaskPlugin=cgroup\\nPrologFlags=x11", "constraindevices=YES", ALL_FILES, true, true },
		{ SLURM_CONF "TaskPlugin=task/none\\nPrologFlags=NoHold", "ConstrainDevices=yes", ALL_FILES },
		{ SLURM_CONF, "#ConstrainDevices=yes", ALL_FILES, false, true },
		{ SLURM_CONF, "ConstrainDevices=yes", "Name=gpu MultipleFiles=/dev/dri/renderD[128-132]", false, true },
		{ "NodeName=n[006-007] Gres=gpu:3,shard:6", "ConstrainDevices=no", ALL_FILES, .shared = true },
		{ "NodeName=n008 Gres=gpu:3,shard:6", "ConstrainDevices=no", ALL_FILES },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_HOST struct xcd_host *host = open_node(cases[i].gres);
		struct xcd_site_source source = source_of(host);
		AUTO_NODE struct xcd_node *node = NULL;
		struct xcd_site site;

		order(host, "put etc/slurm/slurm.conf %s", cases[i].slurm);
		order(host, "put etc/slurm/cgroup.conf %s", cases[i].cgroup);
		assert_int_equal(xcd_site_read(host, &source, &site, NULL) ?: xcd_node_scan(host, &node, NULL), 0);
		assert_int_equal(xcd_site_isolates(&site, node), cases[i].isolates);
		assert_int_equal(site.prolog_at_allocation, cases[i].allocates);
		assert_int_equal(site.shared, cases[i].shared);
	}
}

static void a_bad_argument_is_named_and_spares_the_others(UNUSED void **state)
{
	static const char *const bad[] = { "allow=",	"allow=cpx,", "default=nps4", "wait=soon",
					   "timeout=0", "hook=hook",  "sysroot=",     "cpx" };

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		struct xcd_job_settings settings;
		enum xcd_compute_mode mode;
		struct xcd_error error;

		xcd_job_settings_parse(2, (char *[]){ (char *)bad[i], "sysroot=/node" }, &settings);
		assert_int_equal(xcd_job_option_parse(&settings, "cpx", &mode, &error), -EINVAL);
		assert_contains(error.message, bad[i]);
		assert_string_equal(settings.sysroot, "/node");
	}
}

/* A node as Slurm would drive it. A killed script is one whose changes stop having any effect. */
static struct {
	struct xcd_host *host;
	const struct xcd_host_ops *ops;
	struct xcd_host_ops mortal_ops;
	struct xcd_job_settings settings;
	int changes_left;
	bool killed;
	bool isolated;
	struct {
		uint32_t job;
		const char *mode;
		bool runs;
	} gpus[GPUS];
} world;

static struct {
	int ran, refused, killed, owed;
} seen;

static bool survives(void)
{
	world.killed |= world.changes_left == 0;
	world.changes_left -= world.changes_left > 0;
	return !world.killed;
}

static int mortal_write(struct xcd_host *host, const char *path, const char *text)
{
	return survives() ? world.ops->write(host, path, text) : -EIO;
}

static int mortal_replace(struct xcd_host *host, const char *name, const char *text)
{
	return survives() ? world.ops->state_replace(host, name, text) : -EIO;
}

static int mortal_remove(struct xcd_host *host, const char *name)
{
	return survives() ? world.ops->state_remove(host, name) : -EIO;
}

/* Gives whether the script lived to its end, in which case it must not have drained the node. */
static bool run_script(int (*work)(const struct xcd_job_script *, struct xcd_error *), struct xcd_job_script script,
		       int changes)
{
	struct xcd_error error;

	script.host = world.host;
	script.settings = &world.settings;
	script.site = source_of(world.host);
	world.changes_left = changes;
	world.killed = false;
	world.host->ops = &world.mortal_ops;

	int status = work(&script, &error);
	world.host->ops = world.ops;
	seen.killed += world.killed;
	if (status < 0 && !world.killed)
		fail_msg("job %u drained the node: %s", script.id, error.message);
	return !world.killed;
}

static void end_job(uint32_t id, int changes)
{
	if (!run_script(xcd_job_epilog, (struct xcd_job_script){ .id = id }, changes))
		run_script(xcd_job_epilog, (struct xcd_job_script){ .id = id }, NEVER);
	for (int gpu = 0; gpu < GPUS; gpu++) {
		if (world.gpus[gpu].job == id)
			memset(&world.gpus[gpu], 0, sizeof(world.gpus[gpu]));
	}
}

static void start_job(uint32_t id, unsigned wanted, const char *mode, int changes)
{
	struct xcd_task_masks masks;
	struct xcd_error error;
	char list[16] = "";

	for (int gpu = 0; gpu < GPUS; gpu++) {
		if ((wanted >> gpu & 1) && !world.gpus[gpu].job) {
			xcd_append(list, sizeof(list), "%s%d", *list ? "," : "", gpu);
			world.gpus[gpu].job = id;
			world.gpus[gpu].mode = mode;
		}
	}

	struct xcd_job_script script = { .id = id, .option = mode, .gpus = *list ? list : NULL };
	if (!run_script(xcd_job_prolog, script, changes)) {
		end_job(id, NEVER);
		return;
	}

	/* The worst case: a script that has lost the option. */
	struct xcd_task task = { .job_id = id, .has_all_gpus = true };
	bool runs = xcd_task_prepare(world.host, &task, &masks, &error) == 0;
	for (int gpu = 0; gpu < GPUS; gpu++)
		world.gpus[gpu].runs |= runs && world.gpus[gpu].job == id;
	seen.ran += runs && mode && *list;
	seen.refused += !runs;
	if (!*list)
		end_job(id, NEVER);
}

static void assert_mode(int gpu, const char *expected)
{
	char mode[8];

	xcd_host_read_line(world.host, mode, sizeof(mode), XCD_PCI_DIR "/000%d:02:00.0/" XCD_COMPUTE_FILE, gpu);
	assert_string_equal(mode, expected);
}

static void judge(void)
{
	AUTO_LEDGER struct xcd_ledger ledger = { 0 };
	struct xcd_error error;

	assert_int_equal(xcd_ledger_load(world.host, &ledger, &error), 0);
	for (int gpu = 0; gpu < GPUS; gpu++) {
		AUTO_FREE char *bdf = xasprintf("000%d:02:00.0", gpu);
		const char *mode = world.gpus[gpu].mode;

		seen.owed += !world.gpus[gpu].job && xcd_ledger_owed_mode(&ledger, bdf);
		if (!world.gpus[gpu].runs)
			continue;
		assert_mode(gpu, mode ?: "SPX");
		assert_int_equal(xcd_ledger_held_mode(&ledger, bdf, NULL), xcd_compute_mode_of(mode ?: ""));
		assert_int_equal(xcd_ledger_require_free(&ledger, bdf, &error), -EBUSY);

		/* Another GPU's partitions would shift this job's indices. */
		for (int other = 0; other < GPUS && !world.isolated; other++)
			assert_mode(other, mode ?: "SPX");
	}
}

static void play_round(uint64_t *seed, uint32_t id)
{
	static const char *const modes[] = { NULL, NULL, "SPX", "TPX", "CPX", "CPX", "DPX" };
	int changes = random_below(seed, 4) == 0 ? (int)random_below(seed, 8) : NEVER;
	int gpu = (int)random_below(seed, GPUS);
	uint64_t roll = random_below(seed, 10);

	if (roll < 4) {
		unsigned wanted = random_below(seed, 2) ? ~0U : (unsigned)random_below(seed, 1 << GPUS);

		start_job(id, wanted, modes[random_below(seed, ARRAY_SIZE(modes))], changes);
	} else if (roll < 8 && world.gpus[gpu].job) {
		end_job(world.gpus[gpu].job, changes);
	} else if (roll >= 8) {
		order(world.host, "fault busy 000%d:02:00.0 %d", gpu, 1 + (int)random_below(seed, 3));
	}
}

static void no_job_runs_in_a_wrong_mode_and_all_is_restored(UNUSED void **state)
{
	for (uint64_t number = 1; number <= SEEDS; number++) {
		AUTO_HOST struct xcd_host *host = open_node(ALL_FILES);
		AUTO_STRINGS struct xcd_strings left = { 0 };
		uint64_t seed = number;

		memset(&world, 0, sizeof(world));
		world.host = host;
		world.ops = host->ops;
		world.mortal_ops = *host->ops;
		world.mortal_ops.write = mortal_write;
		world.mortal_ops.state_replace = mortal_replace;
		world.mortal_ops.state_remove = mortal_remove;
		world.isolated = number % 2;
		order(host, "put etc/slurm/cgroup.conf ConstrainDevices=%s", world.isolated ? "yes" : "no");
		xcd_job_settings_parse(1, (char *[]){ "wait=0" }, &world.settings);

		for (uint32_t id = 1; id <= ROUNDS; id++) {
			play_round(&seed, id);
			judge();
		}
		order(host, "clear");
		for (int gpu = 0; gpu < GPUS; gpu++)
			end_job(world.gpus[gpu].job ?: ROUNDS + 1, NEVER);
		for (int gpu = 0; gpu < GPUS; gpu++)
			assert_mode(gpu, "SPX");
		xcd_host_list(host, &left, XCD_STATE_DIR);
		assert_int_equal(left.count, 0);
	}
	assert_true(seen.ran > SEEDS / 2 && seen.refused > SEEDS && seen.killed > SEEDS / 2 && seen.owed > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lists_expand_as_in_slurm),
		cmocka_unit_test(gres_conf_maps_indices),
		cmocka_unit_test(isolation_takes_all_its_settings),
		cmocka_unit_test(a_bad_argument_is_named_and_spares_the_others),
		cmocka_unit_test(no_job_runs_in_a_wrong_mode_and_all_is_restored),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
