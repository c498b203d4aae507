/*
 * generate bash|zsh|fish: print a shell's completions.
 * generate man: copy the man page from stdin, printing each marked list afresh from its table.
 */
#include "cli/options.h"
#include "completions.h"
#include "output/columns/finding.h"
#include "output/columns/gpu.h"
#include "output/columns/port_line.h"
#include "output/prometheus.h"
#include "tui/keys.h"
#include "tui/views/views.h"
#include "util/text.h"

#define BEGIN ".\\\" BEGIN GENERATED "
#define END ".\\\" END GENERATED"

static void print_escaped(const char *text)
{
	for (const char *c = text; *c; c++) {
		bool is_minus = *c == '-' && (c == text || strchr(" -", c[-1]) || *text == '-');

		fputs(c == text && strchr(".'", *c) ? "\\&" : "", stdout);
		fputs(is_minus ? "\\" : "", stdout);
		putchar(*c);
	}
}

static void print_item(const char *term, const char *format, const char *text)
{
	struct buffer body = { 0 };

	fputs(".TP\n\\fB", stdout);
	print_escaped(term);
	fputs("\\fR\n", stdout);
	buffer_printf(&body, format, text);
	print_escaped(buffer_string(&body));
	putchar('\n');
	buffer_free(&body);
}

static void print_options(void)
{
	array_each (spec, option_specs) {
		char term[96];
		int length =
			snprintf(term, sizeof(term), spec->letter ? "-%c, " : "%.0d", spec->letter);

		length += snprintf(term + length, sizeof(term) - length, "--%s", spec->name);
		if (spec->argument)
			snprintf(term + length, sizeof(term) - length,
				 spec->optional ? "[=%s]" : " %s", spec->argument);
		if (spec->section)
			printf(".SS %s\n", spec->section);
		print_item(term, "%s.", spec->help);
	}
}

static bool are_one_key(const struct binding *a, const struct binding *b)
{
	return text_same(a->label, b->label) && text_same(a->help, b->help);
}

/* A key of one or two views names them. */
static void print_key(const struct binding *binding, unsigned int in_views)
{
	static const char *const by_mode[] = { "", "Live: ", "In a replay: " };
	struct buffer text = { 0 };

	for (enum view_id view = 0; view < VIEW_COUNT; view++)
		if (__builtin_popcount(in_views) <= 2 && (in_views & IN(view)))
			buffer_printf(&text, "%s%s%s", text.bytes.count ? " and " : "In ",
				      views[view]->title, in_views >> (view + 1) ? "" : ": ");
	buffer_printf(&text, "%s%s", by_mode[binding->mode], binding->help);
	print_item(binding->label, "%s.", buffer_string(&text));
	buffer_free(&text);
}

static void print_keys_of(bool pickers)
{
	for (const struct binding *binding = bindings; binding < bindings + binding_count;
	     binding++) {
		unsigned int in_views = 0;
		bool is_first = true;

		for (const struct binding *like = bindings; like < bindings + binding_count;
		     like++) {
			in_views |= are_one_key(like, binding) ? like->views : 0;
			is_first &= like >= binding || !are_one_key(like, binding);
		}
		if (binding->label && is_first && (in_views && !(in_views & ~PICKERS)) == pickers)
			print_key(binding, in_views);
	}
}

/* Those of the lists of columns come last. */
static void print_keys(void)
{
	print_keys_of(false);
	print_keys_of(true);
}

static void print_column(const struct column *column)
{
	char term[64];

	snprintf(term, sizeof(term), column->title ? "%s (%s)" : "%s", column->name,
		 column_title(column).text);
	print_item(term, "%s.", column->help);
}

static void print_columns(const struct columns *columns)
{
	for (size_t i = 0; i < columns->count; i++)
		if (columns->items[i].audience == FOR_ALL || columns->items[i].audience == FOR_CSV)
			print_column(&columns->items[i]);
}

static void print_port_keys(void)
{
	print_columns(&port_columns);
}

static void print_port_columns(void)
{
	for (size_t i = 0; i < port_line_columns.count; i++)
		print_column(&port_line_columns.items[i]);
}

static void print_gpu_keys(void)
{
	print_columns(&gpu_columns);
}

static void print_link_keys(void)
{
	print_columns(&link_columns);
}

static void print_peer_keys(void)
{
	print_columns(&peer_columns);
}

static void print_process_keys(void)
{
	print_columns(&process_columns);
}

static void print_qp_keys(void)
{
	print_columns(&qp_columns);
}

static void print_finding_keys(void)
{
	print_columns(&finding_columns);
}

static void print_event_keys(void)
{
	print_columns(&event_columns);
}

static void describe_rule(const struct rule *rule, struct buffer *text)
{
	buffer_text(text, rule->when);
	if (rule->per_s > 0 && !rule->of_link)
		buffer_printf(text, ", from %s a second", units_count(rule->per_s).text);
	if (rule->share > 0)
		buffer_printf(
			text,
			" and %s of the packets, or from %s a second where the packets are unknown",
			units_percent(rule->share).text, units_count(rule->blind_per_s).text);
	if (rule->steady_per_hour > 0)
		buffer_printf(text, ", or from %g an hour over several reads",
			      rule->steady_per_hour);
	if (rule->storm_s > 0)
		buffer_printf(text, "; with --since, from as many in all as %s would bring",
			      units_duration(rule->storm_s).text);
	if (rule->per_s > 0 && !rule->of_link && rule->severity > SEVERITY_INFO)
		buffer_printf(text,
			      rule->info_per_s > 0 ? "; an info from %s" : "; fewer are an info",
			      units_count(rule->info_per_s).text);
	buffer_printf(text, rule->reason ? ". %s" : ".", rule->reason);
	if (rule->is_unknown)
		buffer_text(text, " It is an unknown, so a check does not pass.");
	if (rule->hold_s > 0)
		buffer_printf(text, " It clears after %s.", units_duration(rule->hold_s).text);
	for (int i = 0; i < FINDING_MOST_EVIDENCE && rule->evidence[i]; i++)
		buffer_printf(text, i ? ", %s" : " Evidence: %s", rule->evidence[i]);
	buffer_text(text, *rule->evidence ? "." : "");
}

static void print_rules(enum finding_id first, enum finding_id end)
{
	for (enum finding_id id = first; id < end; id++) {
		array_each (rule, rules) {
			struct buffer text = { 0 };
			char term[64];

			if (!rule->when || rule->id != id)
				continue;
			snprintf(term, sizeof(term), "%s (%s)", finding_id_name(id),
				 severity_name(rule->severity));
			describe_rule(rule, &text);
			print_item(term, "%s", buffer_string(&text));
			buffer_free(&text);
		}
	}
}

static void print_facts(enum fact_owner of)
{
	each_fact (fact, of) {
		const struct fact_def *def = &fact_table[fact];
		enum rule_id rule = def->rule ? def->rule : RULE_CONFIG_DIFFERS;
		struct buffer text = { 0 };
		char term[64];

		snprintf(term, sizeof(term), "%s (%s)", def->name, def->title);
		buffer_printf(&text, "%s.", def->help);
		if (def->peers)
			buffer_printf(&text, " Compared with %s%s.",
				      def->peers == PEERS_SAME_PLACE
					      ? "the same slot of other hosts"
				      : of == OF_HOST ? "other hosts"
						      : "its peers",
				      def->is_lasting ? " and with its past" : "");
		if (def->severity)
			buffer_printf(&text, " %s is %s (%s).",
				      def->test == ODD_IF_RARER	      ? "A difference"
				      : def->test == ODD_IF_FAR_ABOVE ? "A far higher one"
								      : "A lower value",
				      finding_id_name(rules[rule].id),
				      severity_name(def->severity));
		if (def->least > 0)
			buffer_printf(&text, " It counts from %g.", def->least);
		print_item(term, "%s", buffer_string(&text));
		buffer_free(&text);
	}
}

static void print_port_facts(void)
{
	print_facts(OF_PORT);
}

static void print_gpu_facts(void)
{
	print_facts(OF_GPU);
}

static void print_host_facts(void)
{
	print_facts(OF_HOST);
}

static void print_findings(void)
{
	print_rules(0, FINDING_COUNT);
}

static void print_events(void)
{
	print_rules(FINDING_COUNT, EVENT_ID_COUNT);
}

static void print_metrics(void)
{
	for (size_t i = 0; i < metric_count; i++) {
		print_item(metrics[i].name, "%s.", metrics[i].help);
		if (metrics[i].labels)
			printf("Labels: %s.\n", metrics[i].labels);
	}
}

static const struct part {
	const char *name;
	void (*print)(void);
} parts[] = {
	{ "options", print_options },		{ "keys", print_keys },
	{ "port facts", print_port_facts },	{ "gpu facts", print_gpu_facts },
	{ "host facts", print_host_facts },	{ "port keys", print_port_keys },
	{ "port columns", print_port_columns }, { "gpu keys", print_gpu_keys },
	{ "link keys", print_link_keys },	{ "peer keys", print_peer_keys },
	{ "process keys", print_process_keys }, { "qp keys", print_qp_keys },
	{ "findings", print_findings },		{ "finding keys", print_finding_keys },
	{ "event keys", print_event_keys },	{ "events", print_events },
	{ "metrics", print_metrics },		{ "bash", completions_print_bash },
	{ "zsh", completions_print_zsh },	{ "fish", completions_print_fish },
};

static bool print_part(const char *name)
{
	array_each (part, parts) {
		if (!strcmp(part->name, name)) {
			part->print();
			return true;
		}
	}
	fprintf(stderr, "generate: there is no '%s'\n", name);
	return false;
}

static bool copy_man_page(void)
{
	bool inside = false;
	char line[4096];

	while (fgets(line, sizeof(line), stdin)) {
		line[strcspn(line, "\n")] = '\0';
		inside = inside && strcmp(line, END) != 0;
		if (!inside)
			puts(line);
		if (text_after(line, BEGIN) && !(inside = print_part(text_after(line, BEGIN))))
			return false;
	}
	return !inside;
}

int main(int argc, char **argv)
{
	const char *what = argc == 2 ? argv[1] : "";

	return !(strcmp(what, "man") != 0 ? print_part(what) : copy_man_page()) || fflush(stdout);
}
