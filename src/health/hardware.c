/* SPDX-License-Identifier: MIT */
/* The checks of links, error counters and heat. */
#include <inttypes.h>
#include <math.h>

#include "core/base/text.h"
#include "health/finding.h"
#include "health/health.h"

/* AMD states none of these limits. */
#define MOST_CORRECTED 1000
#define MOST_RETIRED_PAGES 128
#define MOST_THROTTLED_PERCENT 10
#define USUAL_CRITICAL_CELSIUS 100

#define RESEAT "reseat the GPU, its riser and its cables"
#define REPLACE "reset the GPU, and have it replaced if this happens again; --save-baseline accepts the count"
#define COOL "check the fans, the coolant and the inlet temperature"

/* A check that is being made, and the GPU that it has come to. */
struct visit {
	const struct health *health;
	struct check *check;
	const struct surveyed_gpu *item;
	const struct xcd_telemetry *telemetry;
	const char *bdf;
	double value;
	double limit;
	size_t count; /* of what was measured */
};

/* What a GPU told before it fell silent is still judged. */
static struct visit visit_gpus(const struct health *health, struct check *check, void (*judge)(struct visit *visit))
{
	struct visit visit = { health, check, .value = NAN, .limit = NAN };

	if (!finding_require_scan(health->survey, check))
		return visit;
	if (health->survey->gpu_count == 0)
		check_find(check, VERDICT_UNKNOWN, "there is no GPU");
	FOR_EACH_GPU(item, health->survey) {
		visit.item = item;
		visit.telemetry = &item->telemetry;
		visit.bdf = item->bdf;
		if (*item->silence)
			finding_record(check, (struct finding){ VERDICT_UNKNOWN, item->bdf }, "%s", item->silence);
		judge(&visit);
	}
	return visit;
}

static void lacks(const struct visit *visit, const char *device, const char *file, const char *what)
{
	finding_record(visit->check, (struct finding){ VERDICT_UNKNOWN, visit->bdf, device, file },
		       "%s does not tell %s (%s)", visit->bdf, what, file);
}

static int64_t increase(const struct visit *visit, const char *counter, int64_t value)
{
	return baseline_increase(visit->health->baseline, visit->health->survey, visit->item, counter, value);
}

static const char *new_or_not(const struct health *health)
{
	return health->baseline->document ? " new" : "";
}

/* Any errors give a warning, and more than `most` a failure. */
static void judge_errors(const struct visit *visit, struct finding finding, int64_t count, double most,
			 const char *kind, const char *place)
{
	char text[256];

	xcd_format(text, sizeof(text), "%s has %" PRId64 "%s %s%s%s", visit->bdf, count, new_or_not(visit->health),
		   kind, xcd_plural(count), place);
	if ((double)count > most)
		finding_record(visit->check, finding, "%s", text);
	else if (count > 0)
		xcd_warn(visit->health->warnings, "hardware_errors", "%s", text);
}

static const struct xcd_model *model_of(const struct visit *visit)
{
	return visit->item->gpu->model ?: visit->health->survey->model;
}

static bool is_apu(const struct visit *visit)
{
	return model_of(visit) && model_of(visit)->shares_host_memory;
}

static int64_t both_can(int64_t own, int64_t other)
{
	return other > 0 ? MIN(own, other) : own;
}

/* A link should be as wide and as fast as both its ends can be. */
static void judge_link(struct visit *visit, const struct xcd_hop *hop, const struct xcd_hop *port)
{
	int64_t lanes = both_can(hop->max_lanes, port ? port->max_lanes : 0);
	int64_t speed_mts = both_can(hop->max_speed_mts, port ? port->max_speed_mts : 0);

	if (hop->lanes >= 0 && hop->lanes < lanes)
		finding_record(visit->check,
			       (struct finding){ VERDICT_FAIL, visit->bdf, hop->bdf, "current_link_width", .fix = RESEAT },
			       "%s has a link of x%" PRId64 " rather than x%" PRId64 ", at %s", visit->bdf, hop->lanes,
			       lanes, hop->bdf);
	if (hop->speed_mts >= 0 && hop->speed_mts < speed_mts)
		finding_record(visit->check,
			       (struct finding){ VERDICT_FAIL, visit->bdf, hop->bdf, "current_link_speed", .fix = RESEAT },
			       "%s has a link of %g GT/s rather than %g, at %s", visit->bdf,
			       (double)hop->speed_mts / 1000, (double)speed_mts / 1000, hop->bdf);
}

static void judge_aer(const struct visit *visit, const struct xcd_hop *hop, bool required)
{
	for (enum xcd_aer_class class = XCD_AER_CLASSES; class-- > 0;) {
		struct finding finding = { VERDICT_FAIL, visit->bdf, hop->bdf, xcd_aer_files[class], .fix = RESEAT };
		char kind[40];
		char place[40];

		xcd_format(kind, sizeof(kind), "%s PCIe error", aer_class_names[class]);
		xcd_format(place, sizeof(place), " at %s", hop->bdf);
		if (hop->aer[class] >= 0)
			judge_errors(visit, finding, increase(visit, counter_of_aer(hop, class).text, hop->aer[class]),
				     class == XCD_AER_CORRECTABLE ? MOST_CORRECTED : 0, kind, place);
		else if (required || xcd_host_exists(visit->health->survey->host, XCD_PCI_DIR "/%s/%s", hop->bdf,
						     xcd_aer_files[class]))
			lacks(visit, hop->bdf, xcd_aer_files[class], "its PCIe errors");
	}
}

static void visit_pcie(struct visit *visit)
{
	const struct xcd_pcie_path *path = &visit->telemetry->pcie;
	const struct xcd_hop *slot = &path->hops[path->slot];

	for (size_t i = 0; i < path->count; i++)
		judge_aer(visit, &path->hops[i], i == path->slot && !is_apu(visit));
	if (is_apu(visit)) {
		finding_cite(visit->check, visit->bdf, "device");
		return;
	}
	if (path->count == 0 || slot->lanes < 0 || slot->speed_mts < 0 || slot->max_lanes < 0 ||
	    slot->max_speed_mts < 0) {
		lacks(visit, path->count ? slot->bdf : NULL, "current_link_speed", "its link's width and speed");
		return;
	}

	/* Above the slot, every second hop is the upper port of a switch. */
	for (size_t i = path->slot; i == path->slot || i + 1 < path->count; i += 2)
		judge_link(visit, &path->hops[i], i + 1 < path->count ? &path->hops[i + 1] : NULL);
	finding_cite(visit->check, slot->bdf, "current_link_width");
	visit->value = fmin(visit->value, (double)slot->lanes);
	visit->limit = fmax(visit->limit, (double)slot->max_lanes);
	visit->count++;
}

void health_judge_pcie(const struct health *health, struct check *check)
{
	struct visit visit = visit_gpus(health, check, visit_pcie);

	if (visit.count == 0)
		check_find(check, VERDICT_PASS, "an APU has no PCIe link to its host");
	check_find(check, VERDICT_PASS, "%zu link%s at full width and speed, with no%s uncorrected error", visit.count,
		   xcd_plural(visit.count), new_or_not(health));
	finding_measure(check, visit.value, visit.limit, false, "lanes");
}

/* The modules with XCDs are made for boards that join each to all others. A card may do without bridges. */
static bool is_fully_meshed(const struct visit *visit)
{
	const struct xcd_model *model = model_of(visit);

	return model && model->xcds > 0 && (model->xgmi_links > 0 || model->shares_host_memory);
}

static uint64_t hive_of(const struct surveyed_gpu *item)
{
	return item->telemetry.hive_id ?: item->gpu->hive_id;
}

static void compare_with_peers(const struct visit *visit)
{
	struct finding finding = { VERDICT_FAIL, visit->bdf, .fix = "power-cycle the node, then reseat the GPU" };
	const struct xcd_telemetry *own = visit->telemetry;
	int64_t up = own->metrics.values[XCD_XGMI_LINKS_UP];
	size_t companions = 0;

	FOR_EACH_GPU(peer, visit->health->survey) {
		int64_t peer_up = peer->telemetry.metrics.values[XCD_XGMI_LINKS_UP];

		companions += hive_of(peer) == hive_of(visit->item) || !hive_of(peer);
		if (up >= 0 && up < peer_up)
			finding_record(visit->check, finding, "%s has %" PRId64 " xGMI links up, but %s has %" PRId64,
				       visit->bdf, up, peer->bdf, peer_up);
		if (own->xgmi_links >= 0 && own->xgmi_links < peer->telemetry.xgmi_links)
			finding_record(visit->check, finding, "%s has %" PRId64 " xGMI links, but %s has %" PRId64,
				       visit->bdf, own->xgmi_links, peer->bdf, peer->telemetry.xgmi_links);
	}
	if (2 * companions <= visit->health->survey->gpu_count)
		finding_record(visit->check, finding, "%s is not in the xGMI hive of the other GPUs", visit->bdf);
}

static void visit_xgmi(struct visit *visit)
{
	const struct xcd_telemetry *telemetry = visit->telemetry;
	int64_t down = telemetry->metrics.values[XCD_XGMI_LINKS_DOWN];

	if (visit->health->survey->gpu_count == 1 ||
	    (visit->item->gpu->bound && !hive_of(visit->item) && !is_fully_meshed(visit))) {
		finding_cite(visit->check, visit->bdf, "device");
		return;
	}
	visit->count++;
	if (down > 0)
		finding_record(visit->check,
			       (struct finding){ VERDICT_FAIL, visit->bdf, .file = "gpu_metrics",
						 .fix = "power-cycle the node, then reseat the GPU" },
			       "%s has %" PRId64 " xGMI link%s down", visit->bdf, down, xcd_plural(down));
	if (is_fully_meshed(visit) && hive_of(visit->item))
		compare_with_peers(visit);

	if (telemetry->metrics_status < 0 || (telemetry->metrics.content >= 7 && down < 0))
		lacks(visit, NULL, "gpu_metrics", "the state of its xGMI links");
	else if (!hive_of(visit->item) || (down < 0 && telemetry->xgmi_links < 0))
		lacks(visit, NULL, "xgmi_num_links", "its place in an xGMI hive");
	else
		finding_cite(visit->check, visit->bdf, down < 0 ? "xgmi_num_links" : "gpu_metrics");
	if (down >= 0)
		visit->value = fmax(visit->value, 0) + (double)down;
}

void health_judge_xgmi(const struct health *health, struct check *check)
{
	struct visit visit = visit_gpus(health, check, visit_xgmi);

	if (visit.count == 0)
		check_find(check, VERDICT_PASS, "%s",
			   health->survey->gpu_count == 1 ? "a single GPU has no peers" : "these cards have no bridges");
	check_find(check, VERDICT_PASS, "%zu GPUs are linked; %s", visit.count,
		   isnan(visit.value) ? "this driver does not tell of a link that fails later" : "no link is down");
	finding_measure(check, visit.value, 0, true, "links down");
}

static void judge_block(struct visit *visit, const struct xcd_ras_block *block)
{
	char place[48];

	xcd_format(place, sizeof(place), " in %s", block->name);
	for (enum xcd_ras_class class = 0; class < XCD_RAS_CLASSES; class++) {
		struct finding finding = { VERDICT_FAIL, visit->bdf, NULL, block->file, class + 1, .fix = REPLACE };
		int64_t count = increase(visit, counter_of_ras(block, class).text, block->errors[class]);
		char kind[40];

		xcd_format(kind, sizeof(kind), "%s error", ras_class_names[class]);
		if (count < 0 && class != XCD_RAS_DEFERRED)
			lacks(visit, NULL, block->file, "its errors");
		if (count < 0)
			continue;
		judge_errors(visit, finding, count, class == XCD_RAS_UNCORRECTABLE ? visit->limit : MOST_CORRECTED, kind,
			     place);
		if (class == XCD_RAS_UNCORRECTABLE)
			visit->value = fmax(visit->value, (double)count);
	}
}

static bool retires_pages(const struct visit *visit)
{
	uint64_t threshold = 1;

	xcd_host_read_u64(visit->health->survey->host, &threshold, "sys/module/amdgpu/parameters/bad_page_threshold");
	return threshold != 0 && !is_apu(visit);
}

static void judge_pages(const struct visit *visit, const struct xcd_ras *ras)
{
	struct finding finding = { VERDICT_FAIL, visit->bdf, .file = "ras/gpu_vram_bad_pages", .fix = REPLACE };

	if (ras->retired_pages < 0) {
		if (retires_pages(visit))
			lacks(visit, NULL, finding.file, "its retired pages");
		return;
	}
	judge_errors(visit, finding, increase(visit, COUNTER_RETIRED_PAGES, ras->retired_pages), MOST_RETIRED_PAGES,
		     "retired page", "");
	finding.fix = "reset the GPU, and have it replaced if the pages stay in use";
	if (ras->failed_pages > 0)
		finding_record(visit->check, finding, "%s has %" PRId64 " bad page%s that could not be retired",
			       visit->bdf, ras->failed_pages, xcd_plural(ras->failed_pages));
	if (ras->pending_pages > 0)
		xcd_warn(visit->health->warnings, "hardware_errors", "%s has %" PRId64 " bad page%s yet to be retired",
			 visit->bdf, ras->pending_pages, xcd_plural(ras->pending_pages));
}

static void visit_ras(struct visit *visit)
{
	const struct xcd_ras *ras = &visit->telemetry->ras;
	const struct xcd_ras_block *memory = NULL;

	visit->limit = site_limit(visit->health->site, "ras", 0, true);
	for (const struct xcd_ras_block *block = ras->blocks; block < ras->blocks + ras->count; block++) {
		judge_block(visit, block);
		memory = xcd_equal(block->name, "umc") ? block : memory;
	}
	visit->count += ras->count;

	/* The errors of an APU's memory may go to the host's machine checks. */
	if (ras->count == 0 || (!memory && !is_apu(visit)))
		lacks(visit, NULL, "ras", "its memory errors");
	else
		finding_cite(visit->check, visit->bdf, (memory ?: ras->blocks)->file);
	judge_pages(visit, ras);
}

void health_judge_ras(const struct health *health, struct check *check)
{
	struct visit visit = visit_gpus(health, check, visit_ras);

	check_find(check, VERDICT_PASS, "%s%s uncorrectable error in %zu blocks",
		   visit.value > 0 ? "within the site's limit, though with a" : "no",
		   visit.value > 0 && !health->baseline->document ? "n" : new_or_not(health), visit.count);
	finding_measure(check, visit.value, visit.limit, true, "errors");
}

/* The share of the time since the baseline, or else since the driver started. NaN if there is no telling. */
static double throttled_percent(const struct visit *visit, enum xcd_metric cause)
{
	const struct health *health = visit->health;
	int64_t ticks = visit->telemetry->metrics.values[XCD_TICKS];
	int64_t hot = visit->telemetry->metrics.values[cause];
	int64_t ticks_then = baseline_value(health->baseline, health->survey, visit->item, tick_names[XCD_TICKS]);
	int64_t hot_then = baseline_value(health->baseline, health->survey, visit->item, tick_names[cause]);

	if (ticks < 0 || hot < 0)
		return NAN;

	/* The counters have 32 bits, and a tick is about a millisecond: they wrap after seven weeks. */
	if (ticks_then >= 0 && hot_then >= 0 && hot >= hot_then && (ticks >= ticks_then || hot_then > 0)) {
		ticks = (uint32_t)(ticks - ticks_then);
		hot -= hot_then;
	} else if (health->survey->uptime_ms > UINT32_MAX) {
		return NAN;
	}
	return ticks > 0 ? 100.0 * (double)MIN(hot, ticks) / (double)ticks : NAN;
}

static void judge_throttling(const struct visit *visit)
{
	static const enum xcd_metric causes[] = { XCD_PROCHOT_TICKS, XCD_SOCKET_HOT_TICKS, XCD_REGULATOR_HOT_TICKS,
						  XCD_MEMORY_HOT_TICKS };
	struct finding finding = { VERDICT_FAIL, visit->bdf, .file = "gpu_metrics", .fix = COOL };

	if (visit->telemetry->metrics_status < 0)
		lacks(visit, NULL, "gpu_metrics", "whether it is throttled");
	if (visit->telemetry->metrics.values[XCD_HOT_THROTTLERS] > 0)
		finding_record(visit->check, finding, "%s is throttled by heat", visit->bdf);
	for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
		double percent = throttled_percent(visit, causes[i]);
		char text[128];

		xcd_format(text, sizeof(text), "%s was throttled for %.3g%% of the time (%s)", visit->bdf, percent,
			   tick_names[causes[i]]);
		if (percent > MOST_THROTTLED_PERCENT)
			finding_record(visit->check, finding, "%s", text);
		else if (percent >= 1)
			xcd_warn(visit->health->warnings, "throttled", "%s", text);
	}
}

static void visit_thermal(struct visit *visit)
{
	static const char *const names[XCD_SENSORS] = { "its junction", "its memory" };
	const int64_t *values = visit->telemetry->metrics.values;

	for (enum xcd_sensor sensor = 0; sensor < XCD_SENSORS; sensor++) {
		const struct xcd_temperature *reading = &visit->telemetry->temperatures[sensor];
		double celsius = (double)reading->millicelsius / 1000;
		double limit = reading->critical_millicelsius > 0 ? (double)reading->critical_millicelsius / 1000
								  : USUAL_CRITICAL_CELSIUS;

		if (reading->millicelsius < 0) {
			lacks(visit, NULL, "hwmon", "a temperature");
			continue;
		}
		if (sensor == XCD_SENSOR_JUNCTION) {
			limit = site_limit(visit->health->site, "thermal", limit, true);
			visit->value = fmax(visit->value, celsius);
			visit->limit = fmin(visit->limit, limit);
		}
		if (celsius >= limit)
			finding_record(visit->check,
				       (struct finding){ VERDICT_FAIL, visit->bdf, .file = reading->file, .fix = COOL },
				       "%s has %g C at %s; the limit is %g", visit->bdf, celsius, names[sensor], limit);
		finding_cite(visit->check, visit->bdf, reading->file);
	}
	judge_throttling(visit);
	visit->count += values[XCD_TICKS] >= 0 || values[XCD_HOT_THROTTLERS] >= 0;
}

void health_judge_thermal(const struct health *health, struct check *check)
{
	struct visit visit = visit_gpus(health, check, visit_thermal);

	check_find(check, VERDICT_PASS, "at most %g C%s", visit.value,
		   visit.count ? "" : "; this driver does not tell of throttling");
	finding_measure(check, visit.value, visit.limit, true, "C");
}
