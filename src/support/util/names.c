/* SPDX-License-Identifier: MIT */
#include "support/util/names.h"

#include "support/util/alloc.h"

#define GOLDEN_RATIO 0x9e3779b97f4a7c15u

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * GOLDEN_RATIO;
	return hash ^ hash >> 32;
}

/* A word at a time, since the name of a templated kernel runs to thousands of bytes. */
static uint64_t hash_of(struct span name)
{
	uint64_t hash = name.length;
	uint64_t word;
	size_t at = 0;

	for (; at + sizeof(word) <= name.length; at += sizeof(word)) {
		memcpy(&word, name.start + at, sizeof(word));
		hash = mix(hash, word);
	}
	for (word = 0; at < name.length; at++)
		word = word << 8 | (unsigned char)name.start[at];
	return mix(mix(hash, word), 0);
}

struct span names_at(const struct names *names, size_t number)
{
	size_t start = number > 0 ? names->ends[number - 1] : 0;

	return (struct span){ names->bytes + start, names->ends[number] - start - 1 };
}

static uint32_t *bucket_of(const struct names *names, struct span name)
{
	for (uint64_t at = hash_of(name);; at++) {
		uint32_t *bucket = &names->buckets[at & (names->bucket_count - 1)];

		if (*bucket == 0 || span_equal(names_at(names, *bucket - 1), name))
			return bucket;
	}
}

int names_find(const struct names *names, struct span name)
{
	return names->count > 0 ? (int)*bucket_of(names, name) - 1 : -1;
}

static void add_buckets(struct names *names)
{
	free(names->buckets);
	names->bucket_count = MAX(64, 2 * names->bucket_count);
	names->buckets = xcalloc(names->bucket_count, sizeof(*names->buckets));
	for (size_t number = 0; number < names->count; number++)
		*bucket_of(names, names_at(names, number)) = number + 1;
}

size_t names_add(struct names *names, struct span name)
{
	if (2 * names->count >= names->bucket_count)
		add_buckets(names);

	uint32_t *bucket = bucket_of(names, name);
	if (*bucket != 0)
		return *bucket - 1;

	size_t start = names->count > 0 ? names->ends[names->count - 1] : 0;
	size_t end = start + name.length + 1;
	if (end > names->capacity) {
		names->capacity = 2 * end;
		names->bytes = xreallocarray(names->bytes, names->capacity, 1);
	}
	memcpy(names->bytes + start, name.start, name.length);
	names->bytes[end - 1] = '\0';
	*APPEND(names->ends, names->count) = end;
	*bucket = names->count;
	return names->count - 1;
}

void names_clear(struct names *names)
{
	free(names->ends);
	free(names->bytes);
	free(names->buckets);
	*names = (struct names){ 0 };
}
