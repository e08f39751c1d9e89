/* SPDX-License-Identifier: MIT */
/* A snapshot archive, which is then copied as the snapshot command would. */
#include "fuzz.h"
#include "support/snapshot/snapshot.h"

#define BLOCK 512
#define CHECKSUM_OFFSET 148
#define CHECKSUM_SIZE 8
#define MAGIC_OFFSET 257

/* Otherwise nearly every change to a header would stop at its checksum. */
static void mend_checksum(char *header)
{
	unsigned sum = 0;

	memset(header + CHECKSUM_OFFSET, ' ', CHECKSUM_SIZE);
	for (size_t i = 0; i < BLOCK; i++)
		sum += (unsigned char)header[i];
	xcd_format(header + CHECKSUM_OFFSET, CHECKSUM_SIZE, "%06o", sum);
}

static void require_contained(const struct tree *folder)
{
	for (size_t i = 0; i < folder->child_count; i++) {
		const struct tree *entry = folder->children[i];

		REQUIRE(S_ISDIR(folder->mode) && entry->parent == folder);
		REQUIRE(*entry->name && !xcd_equal(entry->name, "..") && !strchr(entry->name, '/'));
		require_contained(entry);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *archive = fuzz_text(data, size);
	AUTO_HOST struct xcd_host *host = NULL;
	AUTO_NODE struct xcd_node *node = NULL;
	struct snapshot_progress progress;

	for (size_t offset = 0; offset + BLOCK <= size; offset += BLOCK)
		if (xcd_after(archive + offset + MAGIC_OFFSET, "ustar"))
			mend_checksum(archive + offset);
	if (!fuzz_ok(snapshot_open_memory("input", archive, size, &host, fuzz_error())))
		return 0;
	require_contained(((struct tree_host *)host)->root);
	fuzz_ok(xcd_node_scan(host, &node, fuzz_error()));

	AUTO_TREE struct tree *copy = snapshot_capture(host, &(struct xcd_strings){ 0 }, &progress);
	REQUIRE(copy);
	require_contained(copy);
	return 0;
}
