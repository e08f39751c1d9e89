/* SPDX-License-Identifier: MIT */
#include "support/slurm/launch.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "core/base/units.h"

#define GRACE_MS 10000
#define KILL_WAIT_MS 2000
#define KILLED_BY_SIGNAL 128

static int spawn(const struct launch *launch, const sigset_t *mask, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int failure;

	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
	posix_spawnattr_setsigmask(&attributes, mask);

	posix_spawn_file_actions_init(&actions);
	if (launch->input_fd)
		failure = posix_spawn_file_actions_adddup2(&actions, launch->input_fd, STDIN_FILENO);
	else
		failure = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	if (!failure)
		failure = posix_spawn_file_actions_adddup2(&actions, launch->output_fd ?: STDERR_FILENO, STDOUT_FILENO);
	if (!failure && launch->error_fd)
		failure = posix_spawn_file_actions_adddup2(&actions, launch->error_fd, STDERR_FILENO);
	if (!failure)
		failure = posix_spawnp(pid, launch->arguments[0], &actions, &attributes, launch->arguments, environ);

	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return -failure;
}

/* Leaves the child unreaped, so that its process group's number cannot pass to another. */
static int await_exit(pid_t pid, const sigset_t *signals, int64_t limit_ms)
{
	int64_t start_ms = xcd_now_ms();

	for (;;) {
		siginfo_t info = { 0 };

		if (waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0)
			return xcd_errno();
		if (info.si_pid == pid)
			return info.si_code == CLD_EXITED ? info.si_status : KILLED_BY_SIGNAL + info.si_status;

		int64_t left_ms = limit_ms - (xcd_now_ms() - start_ms);
		if (left_ms <= 0)
			return -ETIMEDOUT;

		const struct timespec left = { left_ms / 1000, left_ms % 1000 * 1000000 };
		int received = sigtimedwait(signals, NULL, &left);
		if (received > 0 && received != SIGCHLD)
			return -EINTR;
	}
}

static int supervise(pid_t pid, const sigset_t *signals, int64_t timeout_ms)
{
	int status = await_exit(pid, signals, timeout_ms);

	if (status == -ETIMEDOUT || status == -EINTR) {
		kill(-pid, SIGTERM);
		await_exit(pid, signals, GRACE_MS);
		kill(-pid, SIGKILL);
		await_exit(pid, signals, KILL_WAIT_MS);
	}
	waitpid(pid, NULL, WNOHANG);
	return status;
}

/* An ignored signal stays so, as under nohup. */
static void choose_signals(sigset_t *signals)
{
	static const int stops[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };

	sigemptyset(signals);
	sigaddset(signals, SIGCHLD);
	for (size_t i = 0; i < ARRAY_SIZE(stops); i++) {
		struct sigaction action;

		if (sigaction(stops[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(signals, stops[i]);
	}
}

int launch_run(const struct launch *launch, struct xcd_error *error)
{
	const char *name = launch->arguments[0];
	sigset_t signals;
	sigset_t before;
	pid_t pid = 0;

	choose_signals(&signals);
	sigprocmask(SIG_BLOCK, &signals, &before);

	int started = spawn(launch, &before, &pid);
	int status = started ?: supervise(pid, &signals, launch->timeout_ms);
	sigprocmask(SIG_SETMASK, &before, NULL);

	if (started == -ENOENT)
		return xcd_fail(error, -ENOENT, "cannot find %s; install it, or add it to PATH", name);
	if (started < 0)
		return xcd_fail(error, -ENOENT, "cannot run %s: %s", name, strerror(-started));
	if (status == -ETIMEDOUT)
		return xcd_fail(error, status, "%s did not finish within %s and was ended; --timeout gives it longer",
				name, xcd_duration_text(launch->timeout_ms).text);
	if (status == -EINTR)
		return xcd_fail(error, status, "interrupted; %s was ended", name);
	if (status < 0)
		return xcd_fail(error, status, "lost track of %s: %s", name, strerror(-status));
	return status;
}
