/* SPDX-License-Identifier: MIT */
/* A kernel log, which is also pasted to the doctor. How it is cut into blocks must make no difference. */
#include "fuzz.h"
#include "health/doctor.h"
#include "support/check/render.h"
#include "support/klog/klog.h"

static struct klog *feed(const struct klog_options *options, const char *text, size_t size, size_t block)
{
	struct klog *log = klog_new(options);

	klog_add_gpu(log, "0000:05:00.0");
	klog_add_bridge(log, "0000:04:00.0", "0000:05:00.0");
	for (size_t offset = 0; offset < size; offset += block)
		klog_feed(log, text + offset, MIN(block, size - offset));
	return log;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct klog_position baseline = { 3, 1000000 };
	static const struct klog_span span = { "rvs.gst", { 5, 2000000 }, { -1, -1 } };
	const struct klog_options options = {
		.literal = size % 5 == 0,
		.after = size % 3 == 0 ? &baseline : NULL,
		.spans = &span,
		.span_count = 1,
	};
	AUTO_KLOG struct klog *whole = feed(&options, (const char *)data, size, size);
	AUTO_KLOG struct klog *pieces = feed(&options, (const char *)data, size, 1 + size % 97);
	AUTO_CHECKS struct checks checks = { 0 };
	AUTO_FREE char *line = fuzz_text(data, size);
	AUTO_FREE char *pasted = fuzz_text(data, size);
	char device[XCD_BDF_SIZE];

	klog_judge(whole, "input", checks_add(&checks, "dmesg"), fuzz_warnings());
	doctor_explain("input", pasted, &checks);
	checks_print(&checks, fuzz_sink());
	checks_describe(&checks, fuzz_document());

	const struct klog_summary *expected = klog_finish(whole);
	const struct klog_summary *found = klog_finish(pieces);
	REQUIRE(found->lines == expected->lines && found->guide_hits == expected->guide_hits);
	REQUIRE(found->group_count == expected->group_count && found->shows_boot == expected->shows_boot);

	line[strcspn(line, "\n")] = '\0';
	klog_classify(line, device);
	klog_is_message(line);
	return 0;
}
