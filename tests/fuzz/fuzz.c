/* SPDX-License-Identifier: MIT */
#include "fuzz.h"

#include "support/sim/sim.h"

static struct xcd_error last_error;

void fuzz_fail(const char *condition, const char *file, int line)
{
	fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, condition);
	abort();
}

struct xcd_error *fuzz_error(void)
{
	last_error.message[0] = '\0';
	return &last_error;
}

bool fuzz_ok(int status)
{
	REQUIRE(status >= 0 || last_error.message[0]);
	REQUIRE(status >= 0 || !strpbrk(last_error.message, "\n\r\033"));
	return status >= 0;
}

struct xcd_warnings *fuzz_warnings(void)
{
	static struct xcd_warnings warnings;

	warnings.count = 0;
	return &warnings;
}

FILE *fuzz_sink(void)
{
	static FILE *sink;

	return sink = sink ?: must(fopen("/dev/null", "we"));
}

json_object *fuzz_document(void)
{
	static json_object *document;

	json_object_put(document);
	return document = must(json_object_new_object());
}

char *fuzz_text(const void *data, size_t size)
{
	return memcpy(xcalloc(size + 1, 1), data, size);
}

struct xcd_host *fuzz_fixed_host(void)
{
	static struct xcd_host *host;

	REQUIRE(host || sim_open("2xMI300X:cpx", &host, NULL) == 0);
	return host;
}

const struct xcd_node *fuzz_fixed_node(void)
{
	static struct xcd_node *node;

	REQUIRE(node || xcd_node_scan(fuzz_fixed_host(), &node, NULL) == 0);
	return node;
}
