/* SPDX-License-Identifier: MIT */
/* The sign-off sheet: the verdict and what stands in its way first, the evidence last. */
#include <math.h>

#include "accept/report/parts.h"
#include "core/base/text.h"
#include "support/util/alloc.h"

extern const char sign_off_style[];

static const char *message_of(const struct check *check)
{
	return check->message ?: "no evidence";
}

static void write_verdict(const struct judgement *judgement, FILE *stream)
{
	static const enum verdict order[] = { VERDICT_FAIL, VERDICT_UNKNOWN, VERDICT_WAIVED, VERDICT_PASS };
	const struct rulebook_options *options = &judgement->rulebook->options;
	const char *pretence = report_pretence(judgement);
	const char *headline = selection_is_partial(options->selection) ? "The selected checks pass" : "Accepted";
	char selection[SELECTION_TEXT_SIZE];
	size_t counts[VERDICT_FAIL + 1] = { 0 };

	if (judgement->verdict != VERDICT_PASS)
		headline = judgement->verdict == VERDICT_FAIL ? "Not accepted" : "Cannot tell: evidence is missing";
	for (size_t i = 0; i < judgement->checks.count; i++)
		counts[judgement->checks.items[i]->verdict]++;
	markup(stream, "<p class=\"verdict %s\"><b>%s.</b> %zu check%s", verdict_name(judgement->verdict), headline,
	       judgement->checks.count, xcd_plural(judgement->checks.count));
	for (size_t i = 0, shown = 0; i < ARRAY_SIZE(order); i++) {
		if (counts[order[i]])
			markup(stream, "%s %zu %s", shown++ ? "," : ":", counts[order[i]], verdict_name(order[i]));
	}
	fputs(".</p>\n", stream);

	if (pretence && xcd_equal(pretence, "sysroot"))
		fputs("<p class=\"caveat warning\">This run read a copy of a node's files (<b>sysroot</b>).</p>\n",
		      stream);
	else if (pretence)
		markup(stream,
		       "<p class=\"caveat warning\">This node is <b>%s</b>. The sheet speaks of no real GPU.</p>\n",
		       pretence);
	selection_text(options->selection, selection, sizeof(selection));
	if (*selection)
		markup(stream, "<p class=\"caveat warning\">The verdict covers a selection, not the node: %s.</p>\n",
		       selection);
}

static void write_fact(const char *name, const char *value, FILE *stream)
{
	if (value)
		markup(stream, "<tr><th>%s</th><td>%s</td></tr>\n", name, value);
}

static void write_facts(const struct judgement *judgement, FILE *stream)
{
	static const char *const labels[][2] = {
		{ "os", "Operating system" }, { "kernel", "Kernel" }, { "cmdline", "Boot arguments" },
		{ "rocm", "ROCm" },	      { "driver", "Driver" }, { "vbios", "VBIOS" },
		{ "firmware", "Firmware" },
	};
	const struct criteria *criteria = judgement->criteria;

	markup(stream,
	       "<table class=\"facts\">\n<tr><th>Criteria</th><td>AMD's acceptance guide, for %d &times; "
	       "%s%s</td></tr>\n",
	       criteria->gpu_count, criteria->model->name,
	       judgement->rulebook->options.literal ? ", to the letter" : "");
	write_fact("Run started", judgement->manifest ? judgement->manifest->started : NULL, stream);
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		write_fact(labels[i][1], judgement_property(judgement, labels[i][0]), stream);
	write_fact("Site file", judgement->rulebook->options.site->file, stream);
	fputs("</table>\n", stream);
}

static void write_failures(const struct checks *checks, FILE *stream)
{
	if (checks_verdict(checks) != VERDICT_FAIL)
		return;
	fputs("<h2>What failed</h2>\n<ul>\n", stream);
	for (size_t i = 0; i < checks->count; i++) {
		const struct check *check = checks->items[i];

		if (check->verdict != VERDICT_FAIL)
			continue;
		markup(stream, "<li><a href=\"#%s\"><b>%s</b></a>: %s.", check->id, check->id, message_of(check));
		for (size_t gpu = 0; gpu < check->bdfs.count; gpu++)
			markup(stream, "%s %s%s", gpu ? "," : " At fault:", check->bdfs.items[gpu],
			       gpu + 1 == check->bdfs.count ? "." : "");
		markup(stream, " %s</li>\n", check->fix ?: "");
	}
	fputs("</ul>\n", stream);
}

static void write_check(const struct check *check, FILE *stream)
{
	const char *verdict = verdict_name(check->verdict);
	double margin = judgement_margin(check);

	markup(stream,
	       "<tr><td class=\"word\"><a href=\"#%s\">%s</a></td><td class=\"word %s\">%s</td>"
	       "<td class=\"number\">%s</td><td class=\"number\">",
	       check->id, check->id, verdict, verdict, report_amount(check->value, check->unit).text);
	if (!isnan(check->limit))
		fputs(check->limit_is_ceiling ? "&le; " : "&ge; ", stream);
	markup(stream, "%s</td><td class=\"number\">", report_amount(check->limit, NULL).text);
	if (isfinite(margin))
		markup(stream, "%+.1f %%", margin);
	else
		fputs("-", stream);
	markup(stream, "</td><td>%s</td></tr>\n", message_of(check));
}

static void write_checks(const struct judgement *judgement, FILE *stream)
{
	const struct criterion *criteria = judgement->criteria->items;

	fputs("<h2>Checks</h2>\n<table class=\"wide\">\n<thead><tr><th>Check</th><th>Verdict</th>"
	      "<th class=\"number\">Value</th><th class=\"number\">Limit</th><th class=\"number\">Margin</th>"
	      "<th>Finding</th></tr></thead>\n",
	      stream);
	for (size_t i = 0; i < judgement->checks.count; i++) {
		if (i == 0 || criteria[i].phase != criteria[i - 1].phase)
			markup(stream, "<tr class=\"phase\"><th colspan=\"6\">%s</th></tr>\n",
			       phase_name(criteria[i].phase));
		write_check(judgement->checks.items[i], stream);
	}
	fputs("</table>\n", stream);
}

static void write_adjustments(const struct criteria *criteria, FILE *stream)
{
	if (criteria->adjustment_count == 0)
		return;
	fputs("<h2>Adjustments and attestations</h2>\n<table class=\"wide\">\n"
	      "<thead><tr><th>Check</th><th>Kind</th><th>By</th><th>What</th></tr></thead>\n",
	      stream);
	for (size_t i = 0; i < criteria->adjustment_count; i++) {
		const struct adjustment *item = &criteria->adjustments[i];

		markup(stream,
		       "<tr><td class=\"word\">%s</td><td class=\"word\">%s</td><td "
		       "class=\"word\">%s</td><td>%s</td></tr>\n",
		       item->id, item->kind, item->ours ? "xcdctl" : "the site", item->text);
	}
	fputs("</table>\n", stream);
}

static void write_warnings(const struct xcd_warnings *warnings, FILE *stream)
{
	if (warnings->count == 0)
		return;
	fputs("<h2>Warnings</h2>\n<ul>\n", stream);
	for (size_t i = 0; i < warnings->count; i++)
		markup(stream, "<li>%s</li>\n", warnings->items[i].message);
	fputs("</ul>\n", stream);
}

static void write_evidence(const struct criterion *criterion, const struct check *check, FILE *stream)
{
	const char *verdict = verdict_name(check->verdict);

	markup(stream,
	       "<div class=\"evidence\" id=\"%s\"><h3>%s: %s <span class=\"%s\">&nbsp;%s&nbsp;</span></h3>\n"
	       "<p class=\"note\">Source: %s</p>\n",
	       check->id, check->id, criterion->title, verdict, verdict, criterion->source);
	if (check->verdict == VERDICT_UNKNOWN)
		markup(stream, "<p>%s. %s</p>\n", message_of(check), check->fix ?: "");
	for (size_t i = 0; i < check->evidence_count; i++) {
		const struct evidence *evidence = &check->evidence[i];

		fputs(i ? "\n" : "<pre>", stream);
		markup(stream, "<b>%s", evidence->file);
		if (evidence->line)
			markup(stream, ":%zu", evidence->line);
		markup(stream, "</b>  %s", evidence->quote ?: "");
	}
	fputs(check->evidence_count ? "</pre></div>\n" : "</div>\n", stream);
}

static void write_steps(const struct manifest *manifest, FILE *stream)
{
	if (!manifest || manifest->step_count == 0)
		return;
	fputs("<h2>Commands</h2>\n<table class=\"wide\">\n<thead><tr><th>Step</th><th>Outcome</th>"
	      "<th class=\"number\">Time</th><th>Command</th></tr></thead>\n",
	      stream);
	for (size_t i = 0; i < manifest->step_count; i++) {
		const struct step *step = &manifest->steps[i];

		markup(stream, "<tr><td class=\"word\">%s</td><td class=\"word\">%s", step->name,
		       step_outcome_name(step->outcome));
		if (step->outcome == STEP_EXITED || step->outcome == STEP_SIGNALED)
			markup(stream, " %d", step->status);
		markup(stream, "</td><td class=\"number\">%s</td><td><code>%s</code></td></tr>\n",
		       step->duration_ms > 0 ? xcd_duration_text(step->duration_ms).text : "-", step->command ?: "");
	}
	fputs("</table>\n", stream);
}

void report_html(const struct judgement *judgement, const char *node, FILE *stream)
{
	AUTO_FREE char *title = xasprintf("Acceptance of %s", report_node_name(judgement, node));

	html_begin(stream, title, sign_off_style);
	markup(stream, "<h1>%s</h1>\n", title);
	write_verdict(judgement, stream);
	write_facts(judgement, stream);
	write_failures(&judgement->checks, stream);
	write_checks(judgement, stream);
	write_adjustments(judgement->criteria, stream);
	write_warnings(&judgement->warnings, stream);
	report_heat_maps(judgement, stream);
	fputs("<h2>Sign-off</h2>\n<div class=\"signatures\"><p>Name and role</p><p>Date</p><p>Signature</p></div>\n"
	      "<h2>Evidence</h2>\n",
	      stream);
	for (size_t i = 0; i < judgement->checks.count; i++)
		write_evidence(&judgement->criteria->items[i], judgement->checks.items[i], stream);
	write_steps(judgement->manifest, stream);
	html_end(stream);
}
