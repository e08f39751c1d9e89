/* SPDX-License-Identifier: MIT */
#include "accept/run/process.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "core/base/file.h"

#define TICK_MS 1000
#define GRACE_MS 2000
#define CANNOT_RUN 127

struct child {
	pid_t pid;
	pid_t group;  /* the id of its guard */
	int lifeline; /* the guard ends the group when this closes */
	int output;   /* -1 once it has ended */
	size_t bytes;
};

int stop_signals_open(struct stop_signals *signals, struct xcd_error *error)
{
	struct sigaction hangup;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGQUIT);
	sigaddset(&set, SIGCHLD);
	/* A blocked signal arrives even if it is ignored, which would defeat nohup. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);

	signals->fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signals->fd < 0)
		return xcd_fail(error, -EIO, "cannot watch for signals: %m");
	sigprocmask(SIG_BLOCK, &set, &signals->earlier_mask);
	return 0;
}

bool stop_signals_received(struct stop_signals *signals)
{
	struct signalfd_siginfo info;

	while (read(signals->fd, &info, sizeof(info)) == sizeof(info))
		signals->received |= info.ssi_signo != SIGCHLD;
	return signals->received;
}

void stop_signals_close(struct stop_signals *signals)
{
	if (signals->fd < 0)
		return;
	stop_signals_received(signals);
	close(xcd_take_fd(&signals->fd));
	sigprocmask(SIG_SETMASK, &signals->earlier_mask, NULL);
}

/* Leads the program's process group, and ends it if we are killed. It has our blocked signals, so SIGTERM spares it. */
static int start_guard(struct child *child)
{
	int ends[2];
	char byte;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return xcd_errno();

	AUTO_CLOSE int watched = ends[0];
	child->lifeline = ends[1];
	child->group = fork();
	if (child->group == 0) {
		close(child->lifeline);
		if (setpgid(0, 0) == 0 && read(watched, &byte, 1) <= 0)
			kill(0, SIGKILL);
		_exit(0);
	}
	return child->group < 0 || setpgid(child->group, child->group) < 0 ? xcd_errno() : 0;
}

static _Noreturn void execute(const struct process *process, int output, pid_t group)
{
	/* The tests must see every GPU, and under the driver's own numbers. */
	static const char *const masks[] = { "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES",
					     "GPU_DEVICE_ORDINAL" };

	if (setpgid(0, group) < 0)
		_exit(CANNOT_RUN);
	sigprocmask(SIG_SETMASK, &process->signals->earlier_mask, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(masks); i++)
		unsetenv(masks[i]);
	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	execv(process->arguments[0], process->arguments);
	dprintf(STDERR_FILENO, "xcdctl: cannot run %s: %m\n", process->arguments[0]);
	_exit(CANNOT_RUN);
}

static int start_program(const struct process *process, struct child *child)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return xcd_errno();

	AUTO_CLOSE int written = ends[1];
	child->output = ends[0];
	child->pid = fork();
	if (child->pid == 0)
		execute(process, written, child->group);
	if (child->pid < 0)
		return xcd_errno();
	setpgid(child->pid, child->group);
	fcntl(child->output, F_SETFL, O_NONBLOCK);
	return 0;
}

static void child_clear(struct child *child)
{
	xcd_close_at(&child->output);
	xcd_close_at(&child->lifeline);
	if (child->group > 0)
		waitpid(child->group, NULL, 0);
}

/* Leaves it a zombie, so that its id cannot pass to another process yet. */
static bool has_ended(const struct child *child)
{
	siginfo_t info = { 0 };

	return waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid != 0;
}

/* Gives 1 if there was output, 0 if not, or a negative errno. */
static int copy_output(struct child *child, int log_fd)
{
	char block[64 * KIB];

	if (child->output < 0 || child->bytes > PROCESS_OUTPUT_LIMIT)
		return 0;

	ssize_t size = read(child->output, block, sizeof(block));
	if (size == 0)
		close(xcd_take_fd(&child->output));
	if (size <= 0)
		return 0;
	child->bytes += (size_t)size;
	return xcd_write_all(log_fd, block, (size_t)size) ?: 1;
}

/* Returns when the program has ended, with the outcome still STEP_RUNNING, or when it must be ended. */
static int watch(struct process *process, struct child *child)
{
	int64_t deadline_ms = xcd_now_ms() + process->limit_ms;
	int64_t tick_ms = xcd_now_ms() + TICK_MS;

	while (process->outcome == STEP_RUNNING && !has_ended(child)) {
		struct pollfd sources[] = { { child->output, POLLIN, 0 }, { process->signals->fd, POLLIN, 0 } };

		poll(sources, ARRAY_SIZE(sources), (int)MAX(0, MIN(deadline_ms, tick_ms) - xcd_now_ms()));
		int status = copy_output(child, process->log_fd);
		if (status < 0)
			return status;

		if (stop_signals_received(process->signals) && !process->runs_to_end)
			process->outcome = STEP_INTERRUPTED;
		else if (child->bytes > PROCESS_OUTPUT_LIMIT)
			process->outcome = STEP_FLOODED;
		else if (xcd_now_ms() >= deadline_ms && !has_ended(child))
			process->outcome = STEP_TIMED_OUT;
		if (xcd_now_ms() >= tick_ms) {
			tick_ms = xcd_now_ms() + TICK_MS;
			process->tick(process->context);
		}
	}
	return 0;
}

static bool ends_within_grace(const struct child *child)
{
	struct xcd_retry retry = xcd_retry_for(GRACE_MS);

	while (!has_ended(child)) {
		if (!xcd_retry_pause(&retry))
			return false;
	}
	return true;
}

static void end_group(struct process *process, const struct child *child)
{
	int wait_status = 0;

	kill(-child->group, SIGTERM);
	ends_within_grace(child);
	kill(-child->group, SIGKILL);
	kill(child->pid, SIGKILL); /* in case it has left the group */
	process->survived = !ends_within_grace(child);
	waitpid(child->pid, &wait_status, WNOHANG);
	if (process->outcome != STEP_RUNNING)
		return;
	process->outcome = WIFSIGNALED(wait_status) ? STEP_SIGNALED : STEP_EXITED;
	process->status = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int process_run(struct process *process, struct xcd_error *error)
{
	AUTO(child_clear) struct child child = { .lifeline = -1, .output = -1 };

	int status = start_guard(&child) ?: start_program(process, &child);
	if (status < 0)
		return xcd_fail(error, -EIO, "cannot start %s: %s", process->arguments[0], strerror(-status));

	process->outcome = STEP_RUNNING;
	process->status = 0;
	status = watch(process, &child);
	end_group(process, &child);
	for (int copied = 1; status == 0 && copied > 0; status = MIN(copied, 0))
		copied = copy_output(&child, process->log_fd);
	if (child.bytes > PROCESS_OUTPUT_LIMIT)
		process->outcome = STEP_FLOODED;
	if (status < 0)
		return xcd_fail(error, -EIO, "cannot save the output of %s: %s", process->arguments[0],
				strerror(-status));
	return 0;
}
