/* SPDX-License-Identifier: MIT */
/* The links between the GPUs. */
#include <inttypes.h>
#include <math.h>

#include "core/base/text.h"
#include "health/visit.h"

#define RESEAT "power-cycle the node, then reseat the GPU"

/* The modules with XCDs are made for boards that join each to all others. A card may do without bridges. */
static bool is_fully_meshed(const struct visit *visit)
{
	const struct xcd_model *model = visit_model(visit);

	return model && model->xcds > 0 && (model->xgmi_links > 0 || model->shares_host_memory);
}

static uint64_t hive_of(const struct surveyed_gpu *item)
{
	return item->telemetry.hive_id ?: item->gpu->hive_id;
}

static void compare_with_peers(const struct visit *visit)
{
	struct finding finding = { VERDICT_FAIL, visit->bdf, .fix = RESEAT };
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

static void judge_xgmi(struct visit *visit)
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
			       (struct finding){ VERDICT_FAIL, visit->bdf, .file = "gpu_metrics", .fix = RESEAT },
			       "%s has %" PRId64 " xGMI link%s down", visit->bdf, down, xcd_plural(down));
	if (is_fully_meshed(visit) && hive_of(visit->item))
		compare_with_peers(visit);

	if (telemetry->metrics_status < 0 || (telemetry->metrics.content >= 7 && down < 0))
		visit_lacks(visit, NULL, "gpu_metrics", "the state of its xGMI links");
	else if (!hive_of(visit->item) || (down < 0 && telemetry->xgmi_links < 0))
		visit_lacks(visit, NULL, "xgmi_num_links", "its place in an xGMI hive");
	else
		finding_cite(visit->check, visit->bdf, down < 0 ? "xgmi_num_links" : "gpu_metrics");
	if (down >= 0)
		visit->value = fmax(visit->value, 0) + (double)down;
}

void health_judge_xgmi(const struct health *health, struct check *check)
{
	struct visit visit = visit_gpus(health, check, judge_xgmi);

	if (visit.count == 0)
		check_find(check, VERDICT_PASS, "%s",
			   health->survey->gpu_count == 1 ? "a single GPU has no peers"
							  : "these cards have no bridges");
	check_find(check, VERDICT_PASS, "%zu GPUs are linked; %s", visit.count,
		   isnan(visit.value) ? "this driver does not tell of a link that fails later" : "no link is down");
	finding_measure(check, visit.value, 0, true, "links down");
}
