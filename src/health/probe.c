/* SPDX-License-Identifier: MIT */
#include "health/probe.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

#include "core/base/text.h"
#include "core/base/units.h"
#include "support/util/alloc.h"

/* Shells hand down only those below this. */
#define MOST_INHERITED_FDS 64

struct errand {
	const struct probe *probe;
	int folder; /* carries the marks */
	int64_t deadline_ms;
};

/* One byte for each user and subject. */
static struct flock mark_of(const char *subject, short type)
{
	off_t user = geteuid() & INT32_MAX;
	off_t hash = (off_t)crc32(0, (const Bytef *)subject, strlen(subject));

	return (struct flock){ .l_type = type, .l_whence = SEEK_SET, .l_start = user << 32 | hash, .l_len = 1 };
}

/* Anybody can set a mark, so only one of the same user counts: nobody can blind root's check. */
static pid_t find_marker(int folder, const char *subject)
{
	struct flock mark = mark_of(subject, F_WRLCK);
	char process[32];
	struct stat info;

	if (fcntl(folder, F_GETLK, &mark) < 0 || mark.l_type == F_UNLCK)
		return 0;
	xcd_format(process, sizeof(process), "/proc/%d", mark.l_pid);
	return stat(process, &info) == 0 && info.st_uid == geteuid() ? mark.l_pid : 0;
}

/* NHC, for one, keeps its output on further descriptors. Its caller would wait for them to close. */
static void close_inherited(void)
{
	for (int fd = STDERR_FILENO + 1; fd < MOST_INHERITED_FDS; fd++) {
		if (fcntl(fd, F_GETFD) == 0)
			close(fd);
	}
}

/* A signal ends the wait for a mark, but not one in the driver. The mark lasts for as long as the process. */
static int work_in_turn(void *context, void *result)
{
	const struct errand *errand = context;
	const struct probe *probe = errand->probe;
	struct xcd_retry retry = xcd_retry_for(errand->deadline_ms - xcd_now_ms());
	struct flock mark = mark_of(probe->subject, F_RDLCK);

	close_inherited();
	while (find_marker(errand->folder, probe->subject)) {
		if (!xcd_retry_pause(&retry))
			return -ETIMEDOUT;
	}
	fcntl(errand->folder, F_SETLK, &mark);
	return probe->work(probe->context, result);
}

static void finish(struct probe *probe, struct xcd_child *child, const struct errand *errand)
{
	probe->status = xcd_child_finish(child, errand->deadline_ms - xcd_now_ms());

	pid_t marker = probe->status == -ETIMEDOUT ? find_marker(errand->folder, probe->subject) : 0;
	probe->stuck_pid = marker == child->pid ? 0 : marker;
}

void probes_run(struct xcd_host *host, const char *root, struct probe *probes, size_t count, int64_t deadline_ms)
{
	if (host->in_memory) {
		for (size_t i = 0; i < count; i++)
			probes[i].status = probes[i].work(probes[i].context, probes[i].result);
		return;
	}

	AUTO_FREE struct xcd_child *children = xcalloc(count, sizeof(*children));
	AUTO_CLOSE int folder = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct errand errand = { .folder = folder, .deadline_ms = deadline_ms };

	for (size_t i = 0; i < count; i++) {
		errand.probe = &probes[i];
		probes[i].status =
			xcd_child_start(&children[i], work_in_turn, &errand, probes[i].result, probes[i].size);
	}
	for (size_t i = 0; i < count; i++) {
		if (probes[i].status == 0)
			finish(&probes[i], &children[i], &errand);
	}
}
