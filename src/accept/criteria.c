/* SPDX-License-Identifier: MIT */
#include "accept/criteria.h"

#include <math.h>

#include "core/base/text.h"
#include "support/util/alloc.h"

#define DATA_NAME "data/accept/criteria.yaml"

extern const char accept_criteria[];

static const char *const phase_names[] = { "prerequisites", "health", "validation", "performance" };

const char *phase_name(enum phase phase)
{
	return phase_names[phase];
}

static const char *text_at(const struct config *map, const char *key)
{
	const struct config *item = map ? config_get(map, key) : NULL;

	return item ? item->text : NULL;
}

static double number_of(const char *text)
{
	return text ? strtod(text, NULL) : NAN;
}

const struct config *criterion_setting(const struct criterion *criterion, const char *key)
{
	return (criterion->settings ? config_get(criterion->settings, key) : NULL)
		       ?: config_get(criterion->defaults, key);
}

const char *criterion_text(const struct criterion *criterion, const char *key)
{
	const struct config *item = criterion_setting(criterion, key);

	return item ? item->text : NULL;
}

double criterion_number(const struct criterion *criterion, const char *key)
{
	return number_of(criterion_text(criterion, key));
}

bool list_has(const struct config *list, const char *text)
{
	for (size_t i = 0; i < list->count; i++) {
		if (xcd_equal(list->items[i]->text, text))
			return true;
	}
	return false;
}

/* Takes over `text`. */
static void adjust(struct criteria *criteria, const char *id, const char *kind, bool ours, char *text)
{
	xcd_make_printable(text);
	*APPEND(criteria->adjustments, criteria->adjustment_count) = (struct adjustment){ id, kind, ours, text };
}

static double guide_limit_of(const struct criterion *criterion, int gpu_count)
{
	char key[16];

	xcd_format(key, sizeof(key), "%d", gpu_count);
	return number_of(text_at(criterion_setting(criterion, "limit_by_gpus"), key)
				 ?: criterion_text(criterion, "limit"));
}

/* A site that sets a limit or a tolerance has made its own choice, and ours does not add to it. */
static void set_limit(const struct rulebook_options *options, struct criteria *criteria, struct criterion *criterion)
{
	const struct site_rule *limit = site_find(options->site, SITE_LIMIT, criterion->id);
	const struct site_rule *tolerance = site_find(options->site, SITE_TOLERANCE, criterion->id);
	double ours = criterion_number(criterion, "our_tolerance");

	criterion->guide_limit = guide_limit_of(criterion, criteria->gpu_count);
	criterion->limit = criterion->guide_limit;
	if (isnan(criterion->limit))
		return;
	criterion->limit = site_limit(options->site, criterion->id, criterion->limit, criterion->limit_is_ceiling);
	if (limit)
		adjust(criteria, criterion->id, "limit", false,
		       xasprintf("%.7g %s in place of the guide's %.7g", limit->value, criterion->unit,
				 criterion->guide_limit));
	if (tolerance)
		adjust(criteria, criterion->id, "tolerance", false,
		       xasprintf("%g%%, which makes the limit %.7g %s", tolerance->value, criterion->limit,
				 criterion->unit));
	if (limit || tolerance || isnan(ours) || options->literal)
		return;
	criterion->limit = criterion->guide_limit * (100 - ours) / 100;
	adjust(criteria, criterion->id, "tolerance", true,
	       xasprintf("%g%% under %.7g %s: %s", ours, criterion->guide_limit, criterion->unit,
			 criterion_text(criterion, "because")));
}

static void note_site(const struct site *site, struct criteria *criteria, const char *id)
{
	const struct site_rule *waiver = site_find(site, SITE_WAIVER, id);
	const struct site_attestation *vendor = &site->vendor;

	if (waiver)
		adjust(criteria, id, "waiver", false, xstrdup(waiver->reason));
	if (vendor->by && xcd_equal(id, "vendor"))
		adjust(criteria, id, "attestation", false,
		       xasprintf("by %s%s%s%s%s", vendor->by, vendor->date ? " on " : "", vendor->date ?: "",
				 vendor->statement ? ": " : "", vendor->statement ?: ""));
	for (size_t i = 0; i < site->operating_systems.count && xcd_equal(id, "os"); i++)
		adjust(criteria, id, "operating_system", false,
		       xasprintf("%s is accepted", site->operating_systems.items[i]));
}

static bool model_has(const struct config *entry, const struct config *defaults)
{
	return config_get(defaults, "always") || config_get(config_get(entry, "checks"), defaults->key);
}

static void add_program(struct criteria *criteria, const struct config *defaults)
{
	const char *program = text_at(defaults, "program");

	if (program && !xcd_strings_contain(&criteria->programs, program))
		xstrings_add(&criteria->programs, program);
}

static void add_criterion(const struct rulebook *rulebook, const struct config *entry, const struct config *defaults,
			  struct criteria *criteria)
{
	const struct config *settings = config_get(config_get(entry, "checks"), defaults->key);
	struct criterion *criterion = APPEND(criteria->items, criteria->count);

	*criterion = (struct criterion){ .id = defaults->key, .settings = settings, .defaults = defaults };
	criterion->title = criterion_text(criterion, "title");
	criterion->source = criterion_text(criterion, "source") ?: text_at(entry, "source");
	criterion->command = criterion_text(criterion, "command");
	criterion->unit = criterion_text(criterion, "unit");
	criterion->metric = criterion_text(criterion, "metric");
	criterion->limit_is_ceiling = criterion_setting(criterion, "ceiling");
	xcd_parse_int(criterion_text(criterion, "actions") ?: "0", &criterion->actions);
	for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
		if (xcd_equal(phase_names[phase], criterion_text(criterion, "phase")))
			criterion->phase = phase;
	}
	add_program(criteria, defaults);
	set_limit(&rulebook->options, criteria, criterion);
	note_site(rulebook->options.site, criteria, criterion->id);
}

static int add_model(struct rulebook *rulebook, const struct config *entry, const char *name, struct xcd_error *error)
{
	const struct config *checks = config_get(rulebook->data, "checks");
	struct criteria *criteria = APPEND(rulebook->models, rulebook->model_count);
	int site_count = rulebook->options.site->gpu_count;

	criteria->rvs_folder = text_at(entry, "rvs_folder");
	xcd_parse_int(text_at(entry, "gpus"), &criteria->gpu_count);
	if (site_count && site_count != criteria->gpu_count) {
		adjust(criteria, "gpus", "gpu_count", false,
		       xasprintf("%d GPUs in place of the guide's %d", site_count, criteria->gpu_count));
		criteria->gpu_count = site_count;
	}
	for (size_t i = 0; i < checks->count; i++) {
		if (model_has(entry, checks->items[i]) &&
		    selection_has(rulebook->options.selection, checks->items[i]->key))
			add_criterion(rulebook, entry, checks->items[i], criteria);
	}

	bool needs_none = criteria->programs.count == 0;
	for (size_t i = 0; needs_none && i < checks->count; i++) {
		if (model_has(entry, checks->items[i]))
			add_program(criteria, checks->items[i]);
	}
	return xcd_model_find(name, &criteria->model, error);
}

int rulebook_new(const struct rulebook_options *options, struct rulebook **result, struct xcd_error *error)
{
	static const struct selection everything;
	static const struct site no_site;
	AUTO_RULEBOOK struct rulebook *rulebook = xcalloc(1, sizeof(*rulebook));

	rulebook->options = *options;
	rulebook->options.site = options->site ?: &no_site;
	rulebook->options.selection = options->selection ?: &everything;

	int status = config_parse(DATA_NAME, accept_criteria, &rulebook->data, error);
	if (status < 0)
		return status;

	const struct config *models = config_get(rulebook->data, "models");
	for (size_t i = 0; i < models->count; i++) {
		const struct config *names = config_get(models->items[i], "names");

		for (size_t j = 0; status == 0 && j < names->count; j++)
			status = add_model(rulebook, models->items[i], names->items[j]->text, error);
	}
	if (status == 0)
		*result = TAKE(rulebook);
	return status;
}

void rulebook_free(struct rulebook *rulebook)
{
	for (size_t i = 0; i < rulebook->model_count; i++) {
		struct criteria *criteria = &rulebook->models[i];

		for (size_t j = 0; j < criteria->adjustment_count; j++)
			free(criteria->adjustments[j].text);
		xcd_strings_clear(&criteria->programs);
		free(criteria->adjustments);
		free(criteria->items);
	}
	config_free_at(&rulebook->data);
	free(rulebook->models);
	free(rulebook);
}

int rulebook_criteria(const struct rulebook *rulebook, const struct xcd_model *model, const struct criteria **criteria,
		      struct xcd_error *error)
{
	char known[256] = "";

	for (size_t i = 0; i < rulebook->model_count; i++) {
		if (rulebook->models[i].model != model)
			continue;
		if (!rulebook->models[i].count)
			return xcd_fail(error, -EINVAL, "the guide asks none of the selected checks of %s",
					model->name);
		*criteria = &rulebook->models[i];
		return 0;
	}
	for (size_t i = 0; i < rulebook->model_count; i++)
		xcd_append(known, sizeof(known), "%s%s", xcd_list_separator(i, rulebook->model_count, " or "),
			   rulebook->models[i].model->name);
	return xcd_fail(error, -ENODATA, "AMD's guide has no criteria for %s; --gpu-model can apply those of %s",
			model->name, known);
}

const struct criterion *criteria_find(const struct criteria *criteria, const char *id)
{
	for (size_t i = 0; i < criteria->count; i++) {
		if (xcd_equal(criteria->items[i].id, id))
			return &criteria->items[i];
	}
	return NULL;
}
