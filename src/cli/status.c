/* SPDX-License-Identifier: MIT */
/* How a command ends: its messages, its JSON document and its exit status. */
#include <stdarg.h>
#include <string.h>

#include "cli/cli.h"

static const struct failure {
	int number;
	enum exit_status status;
	const char *code;
} failures[] = {
	{ EOPNOTSUPP, EXIT_NO, "impossible" },
	{ EINVAL, EXIT_USAGE, "invalid" },
	{ ERANGE, EXIT_USAGE, "invalid" },
	{ EISDIR, EXIT_USAGE, "invalid" },
	{ ENOTDIR, EXIT_USAGE, "invalid" },
	{ ELOOP, EXIT_USAGE, "invalid" },
	{ ENAMETOOLONG, EXIT_USAGE, "invalid" },
	{ EEXIST, EXIT_USAGE, "exists" },
	{ EBADMSG, EXIT_USAGE, "malformed" },
	{ EFBIG, EXIT_USAGE, "too_large" },
	{ ENOENT, EXIT_USAGE, "not_found" },
	{ ENODATA, EXIT_UNKNOWN, "no_evidence" },
	{ ENODEV, EXIT_UNKNOWN, "no_driver" },
	{ ETIMEDOUT, EXIT_UNKNOWN, "timed_out" },
	{ EAGAIN, EXIT_UNKNOWN, "changing" },
	{ EINTR, EXIT_UNKNOWN, "interrupted" },
	{ EBUSY, EXIT_REFUSED, "busy" },
	{ EACCES, EXIT_REFUSED, "not_permitted" },
	{ EPERM, EXIT_REFUSED, "not_permitted" },
	{ EROFS, EXIT_REFUSED, "not_permitted" },
	{ ECANCELED, EXIT_REFUSED, "refused" },
	{ EINPROGRESS, EXIT_INCOMPLETE, "reload_pending" },
	{ ENOTRECOVERABLE, EXIT_INCOMPLETE, "incomplete" },
	{ 0, EXIT_INTERNAL, "internal" },
};

static const struct failure *failure_of(int result)
{
	const struct failure *failure = failures;

	while (failure->number && failure->number != -result)
		failure++;
	return failure;
}

void cli_note(const char *format, ...)
{
	struct xcd_error line;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line.message, sizeof(line.message), format, arguments);
	va_end(arguments);
	xcd_error_set(&line, "%s", line.message);
	fflush(stdout);
	fprintf(stderr, "xcdctl: %s\n", line.message);
}

static void add_message(json_object *parent, const char *key, const char *code, const char *message)
{
	json_object *object = json_add_object(parent, key);

	json_add_text(object, "code", code);
	json_add_text(object, "message", message);
}

static void print_document(struct cli *cli, int result)
{
	json_object *warnings = json_add_array(cli->json, "warnings");

	json_add_text(cli->json, "command", cli->command ? cli->command->name : NULL);
	for (size_t i = 0; i < cli->warnings.count; i++)
		add_message(warnings, NULL, cli->warnings.items[i].code, cli->warnings.items[i].message);
	if (result < 0)
		add_message(cli->json, "error", failure_of(result)->code, cli->error.message);
	json_print(cli->json, stdout);
}

int cli_finish(struct cli *cli, int result)
{
	if (cli->json)
		print_document(cli, result);

	bool lost = fflush(stdout) != 0 || ferror(stdout);
	int cause = errno;

	for (size_t i = 0; i < cli->warnings.count; i++)
		cli_note("warning: %s", cli->warnings.items[i].message);
	if (result < 0)
		cli_note("%s", cli->error.message);
	if (lost)
		cli_note("cannot write to standard output: %s", strerror(cause));

	/* An error says more than the lost output does: status 5 must reach a script that has closed our pipe. */
	if (result < 0)
		return cli->error_status ?: (int)failure_of(result)->status;
	if (lost)
		return cli->error_status ?: EXIT_INTERNAL;
	return result;
}
