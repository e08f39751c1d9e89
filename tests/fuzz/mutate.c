/* SPDX-License-Identifier: MIT */
/* Two changes that libFuzzer seldom makes by itself: an extreme number, and new content for one file of a bundle. */
#include "fuzz.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

#define GROWTH 64

struct input {
	char *data;
	size_t size;
	size_t room;
};

static bool splice(struct input *input, size_t start, size_t end, const void *text, size_t length)
{
	if (input->size - (end - start) + length > input->room)
		return false;
	memmove(input->data + start + length, input->data + end, input->size - end);
	memcpy(input->data + start, text, length);
	input->size = input->size - (end - start) + length;
	return true;
}

static bool change_number(struct input *input, size_t start, unsigned choice)
{
	static const char *const extremes[] = {
		"0",   "-1",	 "65536", "2147483647", "4294967295", "9223372036854775807", "18446744073709551615",
		"0.0", "1e-308", "1e308", "nan",	"inf",
	};
	const char *number = extremes[choice % ARRAY_SIZE(extremes)];

	while (start < input->size && !xcd_is_digit(input->data[start]))
		start++;

	size_t end = start;
	while (end < input->size && (xcd_is_digit(input->data[end]) || input->data[end] == '.'))
		end++;
	return end > start && splice(input, start, end, number, strlen(number));
}

static size_t find(const struct input *input, size_t from, const char *text)
{
	const char *found = memmem(input->data + from, input->size - from, text, strlen(text));

	return found ? (size_t)(found - input->data) : input->size;
}

static bool change_member(struct input *input, size_t from)
{
	size_t start = find(input, find(input, from, BUNDLE_MARK), "\n") + 1;

	if (start >= input->size)
		return false;

	size_t end = find(input, start, "\n" BUNDLE_MARK);
	AUTO_FREE uint8_t *content = memcpy(xcalloc(end - start + GROWTH, 1), input->data + start, end - start);
	return splice(input, start, end, content, LLVMFuzzerMutate(content, end - start, end - start + GROWTH));
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
	struct input input = { (char *)data, size, room };
	size_t place = rand_r(&seed) % MAX(size, 1);
	int kind = rand_r(&seed) % 4;

	if (kind == 0 ? change_number(&input, place, rand_r(&seed)) : kind < 3 && change_member(&input, place))
		return input.size;
	return LLVMFuzzerMutate(data, size, room);
}
