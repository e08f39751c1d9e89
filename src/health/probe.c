/* SPDX-License-Identifier: MIT */
#include "health/probe.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdalign.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <zlib.h>

#include "core/base/text.h"
#include "core/base/units.h"
#include "support/util/alloc.h"

#define REAP_MS 50

struct mailbox {
	int status;
	pid_t stuck_pid;
	alignas(max_align_t) char result[];
};

struct child {
	pid_t pid;
	int done; /* a pipe that ends with the child */
	struct mailbox *mailbox;
};

/* One byte for each user and subject. */
static struct flock mark_of(const char *subject, short type)
{
	off_t user = geteuid() & INT32_MAX;
	off_t hash = (off_t)crc32(0, (const Bytef *)subject, strlen(subject));

	return (struct flock){ .l_type = type, .l_whence = SEEK_SET, .l_start = user << 32 | hash, .l_len = 1 };
}

/* Anybody can set a mark, so only one of the same user counts: nobody can blind root's check. */
static pid_t find_earlier(int folder, const char *subject)
{
	struct flock mark = mark_of(subject, F_WRLCK);
	char process[32];
	struct stat info;

	if (fcntl(folder, F_GETLK, &mark) < 0 || mark.l_type == F_UNLCK)
		return 0;
	xcd_format(process, sizeof(process), "/proc/%d", mark.l_pid);
	return stat(process, &info) == 0 && info.st_uid == geteuid() ? mark.l_pid : 0;
}

/* Waiting here can be ended by a signal, and waiting in the driver cannot. The mark lasts as long as the process. */
static int take_turn(const char *root, const char *subject, struct mailbox *mailbox, int64_t deadline_ms)
{
	struct xcd_retry retry = xcd_retry_for(deadline_ms - xcd_now_ms());
	struct flock mark = mark_of(subject, F_RDLCK);
	int folder = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0)
		return 0;
	while ((mailbox->stuck_pid = find_earlier(folder, subject)) != 0) {
		if (!xcd_retry_pause(&retry))
			return -ETIMEDOUT;
	}
	fcntl(folder, F_SETLK, &mark);
	return 0;
}

/* Slurm waits for the process group of its health check, and a shell for the pipes. An abandoned child has neither. */
static void detach(void)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	setsid();
	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	dup2(null, STDERR_FILENO);
}

static int start(const char *root, const struct probe *probe, struct child *child, int64_t deadline_ms)
{
	struct mailbox *mailbox =
		mmap(NULL, sizeof(*mailbox) + probe->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int ends[2];

	if (mailbox == MAP_FAILED)
		out_of_memory();
	*child = (struct child){ .done = -1, .mailbox = mailbox };
	mailbox->status = -ECHILD;
	memcpy(mailbox->result, probe->result, probe->size);
	if (pipe2(ends, O_CLOEXEC) < 0)
		return xcd_errno();

	child->done = ends[0];
	child->pid = fork();
	if (child->pid == 0) {
		detach();
		mailbox->status = take_turn(root, probe->subject, mailbox, deadline_ms)
					  ?: probe->work(probe->context, mailbox->result);
		_exit(EXIT_SUCCESS);
	}

	int status = child->pid < 0 ? xcd_errno() : 0;
	close(ends[1]);
	return status;
}

static bool ends_by(const struct child *child, int64_t deadline_ms)
{
	for (;;) {
		int64_t left_ms = MAX(deadline_ms - xcd_now_ms(), 0);

		if (poll(&(struct pollfd){ child->done, POLLIN }, 1, (int)MIN(left_ms, INT_MAX)) > 0)
			return true;
		if (left_ms == 0)
			return false;
	}
}

static void collect(struct probe *probe, struct child *child, int64_t deadline_ms)
{
	if (child->pid > 0 && ends_by(child, deadline_ms))
		waitpid(child->pid, NULL, 0);
	probe->status = probe->status ?: child->mailbox->status;
	probe->stuck_pid = child->mailbox->stuck_pid;
	memcpy(probe->result, child->mailbox->result, probe->size);
	munmap(child->mailbox, sizeof(*child->mailbox) + probe->size);
	xcd_close_at(&child->done);
}

void probes_run(struct xcd_host *host, const char *root, struct probe *probes, size_t count, int64_t deadline_ms)
{
	if (host->in_memory) {
		for (size_t i = 0; i < count; i++)
			probes[i].status = probes[i].work(probes[i].context, probes[i].result);
		return;
	}

	AUTO_FREE struct child *children = xcalloc(count, sizeof(*children));
	for (size_t i = 0; i < count; i++)
		probes[i].status = start(root, &probes[i], &children[i], deadline_ms);
	for (size_t i = 0; i < count; i++) {
		if (probes[i].status == 0 && !ends_by(&children[i], deadline_ms)) {
			kill(children[i].pid, SIGKILL);
			probes[i].status = -ETIMEDOUT;
		}
	}
	for (size_t i = 0; i < count; i++)
		collect(&probes[i], &children[i], deadline_ms + REAP_MS);
}
