/*
 * A search asks which targets have each exporter's marker metric, and joins the targets into hosts.
 * The `instance` label is an address and a port, and so differs between a host's exporters. Take
 * 10.0.0.7:9100, whose node_uname_info says gpu07, and 10.0.0.7:9400 with DCGM's metrics: the
 * first names the host gpu07, and the second joins it by its address. A DCGM in a pod has another
 * address, and joins by its Hostname label.
 */
#include "prometheus/search_private.h"
#include "remote/hostline.h"
#include "util/median.h"
#include "util/text.h"

#define PROBED_TARGETS 5

/* Labels that may name a target's host, the most trusted first. */
static const char *const name_labels[] = { "node",     "kubernetes_node", "nodename",
					   "Hostname", "hostname",	  "host" };

const char *search_own_name(const struct search *search, const struct prom_series *series)
{
	uint32_t index =
		name_index_find(&search->node_name_of, prom_series_label(series, "instance"));
	bool is_ours =
		search->exporter == EXPORTER_RDMATOP || search->exporter == EXPORTER_RDMATOP_GPUS;

	if (is_ours && *prom_series_label(series, "host"))
		return prom_series_label(series, "host");
	return index == NOT_INDEXED ? NULL : search->node_names.items[index];
}

static const char *labelled_name(const struct prom_series *series)
{
	array_each (label, name_labels)
		if (*prom_series_label(series, *label))
			return prom_series_label(series, *label);
	return NULL;
}

static bool has_found(const struct search *search, uint32_t host, enum prom_exporter_id exporter)
{
	const struct prom_host *own = &search->fleet->hosts.items[host];

	return own->search == search->fleet->searches && own->interval_ns[exporter];
}

uint32_t search_host_for(struct search *search, const struct prom_series *series)
{
	struct prom_fleet *fleet = search->fleet;
	const char *instance = prom_series_label(series, "instance"),
		   *name = search_own_name(search, series);
	const struct prom_target *known =
		prom_fleet_target_of(fleet, instance, prom_series_label(series, "host"));
	struct prom_key address = prom_address_of(instance);
	uint32_t host = name_index_find(&fleet->by_address, address.text);
	/* Two exporters of one kind at one address stand for two hosts, as behind a proxy. */
	bool is_shared = host != NOT_INDEXED && has_found(search, host, search->exporter);

	if (!name && known && !labelled_name(series))
		return known->host;
	if (!name && host != NOT_INDEXED && !is_shared &&
	    (!labelled_name(series) ||
	     prom_fleet_find(fleet, labelled_name(series)) == NOT_INDEXED))
		return host;
	name = name ? name : labelled_name(series);
	name = name ? name : is_shared ? instance : address.text;
	host = prom_fleet_find(fleet, name);
	if (host == NOT_INDEXED && fleet->listed->count)
		host = prom_fleet_find(fleet, instance);
	if (host == NOT_INDEXED && fleet->listed->count && !is_shared)
		host = prom_fleet_find(fleet, address.text);
	if (host != NOT_INDEXED || fleet->listed->count ||
	    prom_exporters[search->exporter].kind != KIND_PORT)
		return host;
	search->is_over_limit |= fleet->hosts.count == HOSTLIST_MOST_HOSTS;
	return search->is_over_limit ? NOT_INDEXED
				     : prom_fleet_add(fleet, *name ? name : "unnamed");
}

struct prom_job *search_job_named(const struct prom_fleet *fleet, const char *name,
				  enum prom_exporter_id exporter)
{
	vec_each (job, &fleet->jobs)
		if ((job->exporter == exporter || exporter == EXPORTER_NONE) &&
		    !strcmp(job->name, name))
			return job;
	return NULL;
}

static struct prom_job *job_for(struct search *search, const struct prom_series *series)
{
	struct prom_fleet *fleet = search->fleet;
	const char *name = prom_series_label(series, "job"),
		   *instance = prom_series_label(series, "instance");
	struct prom_job *job = search_job_named(fleet, name, search->exporter);

	if (!job) {
		vec_push(&fleet->jobs,
			 (struct prom_job){ allocated(strdup(name)), search->exporter });
		job = &fleet->jobs.items[fleet->jobs.count - 1];
	}
	if (job->instances.count < PROBED_TARGETS && !strings_contain(&job->instances, instance))
		strings_add(&job->instances, instance);
	return job;
}

void search_attach(struct search *search, const struct prom_series *series, uint32_t index,
		   int64_t interval_ns)
{
	struct prom_fleet *fleet = search->fleet;
	const char *instance = prom_series_label(series, "instance");
	uint32_t target = prom_fleet_target_for(fleet, instance, prom_series_label(series, "host"));
	struct prom_host *host = &fleet->hosts.items[index];
	bool is_listed = false;

	/* A host that a search does not find keeps what the last one found. */
	if (host->search != fleet->searches) {
		host->targets.count = 0;
		host->is_ambiguous = false;
		memset(host->interval_ns, 0, sizeof(host->interval_ns));
	}
	host->search = fleet->searches;
	host->is_ambiguous |= name_index_find(&search->shared, instance) != NOT_INDEXED;
	host->interval_ns[search->exporter] = MAX(host->interval_ns[search->exporter], interval_ns);
	vec_each (own, &host->targets)
		is_listed |= *own == target;
	if (!is_listed)
		vec_push(&host->targets, target);
	fleet->targets.items[target].host = index;
	fleet->targets.items[target].exporters |= 1U << search->exporter;
	name_index_set(&fleet->by_address, prom_address_of(instance).text, index);
}

void search_open_selector(struct buffer *query, const struct search *search, const char *metric)
{
	buffer_printf(query, "%s{%s", metric, search->fleet->matchers);
}

void search_put_period(struct buffer *query, const struct search *search)
{
	buffer_text(query, "}");
	promql_put_range(query, search->period.to_ns - search->period.from_ns);
}

int search_ask(struct search *search, struct buffer *query, prom_series_fn *take, void *context)
{
	int err = prom_server_ask(search->fleet->server, buffer_string(query), search->period.to_ns,
				  take, context, search->error);

	buffer_free(query);
	return err;
}

static void take_node_name(void *context, const struct prom_series *series)
{
	struct search *search = context;
	const char *name = prom_series_label(series, "nodename"),
		   *instance = prom_series_label(series, "instance");

	if (!*name || text_after(name, "localhost"))
		return;
	if (name_index_find(&search->node_name_of, instance) != NOT_INDEXED)
		name_index_set(&search->shared, instance, 0);
	name_index_set(&search->node_name_of, instance, (uint32_t)search->node_names.count);
	strings_add(&search->node_names, name);
}

int search_node_names(struct search *search)
{
	struct buffer query = { 0 };

	search_open_selector(&query, search,
			     "count by (instance,nodename) (count_over_time(node_uname_info");
	search_put_period(&query, search);
	buffer_text(&query, "))");
	array_each (offset, search_offsets) {
		search_open_selector(
			&query, search,
			" or on (instance) count by (instance,nodename) (node_uname_info");
		buffer_printf(&query, "} offset %s)", *offset);
	}
	return search_ask(search, &query, take_node_name, search);
}

int64_t prom_usual_step_ns(const int64_t *times_ns, size_t count)
{
	double steps[64];
	size_t step_count = count ? MIN(count - 1, ARRAY_SIZE(steps)) : 0;

	for (size_t i = 0; i < step_count; i++)
		steps[i] = (double)(times_ns[i + 1] - times_ns[i]);
	sort_upward(steps, step_count);
	return step_count ? (int64_t)steps[(step_count - 1) / 2] : 0;
}

static void take_probe(void *context, const struct prom_series *series)
{
	struct search *search = context;
	int64_t step_ns = prom_usual_step_ns(series->times_ns.items, series->times_ns.count);

	if (step_ns && (!search->job->interval_ns || step_ns < search->job->interval_ns))
		search->job->interval_ns = step_ns;
	search->fleet->newest_ns =
		MAX(search->fleet->newest_ns, series->times_ns.items[series->times_ns.count - 1]);
}

/* A few of the job's targets tell how often it is scraped. */
static int probe(struct search *search, struct prom_job *job)
{
	struct buffer query = { 0 };
	strings markers = { 0 };
	int err;

	for (const char *const *marker = prom_exporters[job->exporter].markers; *marker; marker++)
		strings_add(&markers, *marker);
	search_open_selector(&query, search, "");
	promql_put_any_of(&query, "__name__", &markers);
	promql_put_any_of(&query, "job", &(strings){ &job->name, 1 });
	promql_put_any_of(&query, "instance", &job->instances);
	search_put_period(&query, search);
	strings_free(&markers);
	search->job = job;
	err = search_ask(search, &query, take_probe, search);
	job->interval_ns = job->interval_ns ? job->interval_ns : ASSUMED_INTERVAL_NS;
	return err;
}

void found_keep(void *context, const struct prom_series *series)
{
	struct found *found = context;
	struct prom_series *copy = vec_at(&found->series, found->series.count);

	vec_each (label, &series->labels)
		vec_push(&copy->labels, (struct prom_label){ allocated(strdup(label->name)),
							     allocated(strdup(label->value)) });
}

void found_free(struct found *found)
{
	vec_each (series, &found->series) {
		vec_each (label, &series->labels) {
			free((char *)label->name);
			free((char *)label->value);
		}
		vec_free(&series->labels);
	}
	vec_free(&found->series);
}

int found_by_instance(const void *a, const void *b)
{
	int order = text_compare_natural(prom_series_label(a, "instance"),
					 prom_series_label(b, "instance"));

	return order ? order
		     : text_compare_natural(prom_series_label(a, "host"),
					    prom_series_label(b, "host"));
}

bool search_has_ports(const struct search *search, uint32_t host)
{
	for (enum prom_exporter_id id = 0; id < EXPORTER_COUNT; id++)
		if (prom_exporters[id].kind == KIND_PORT && has_found(search, host, id))
			return true;
	return false;
}

/* A server of several clusters may have one private address in each. */
static void note_cluster(struct search *search, const struct prom_series *series)
{
	const char *instance = prom_series_label(series, "instance"),
		   *cluster = prom_series_label(series, "cluster");
	uint32_t own = (uint32_t)text_hash(TEXT_HASH_START, cluster) / 2,
		 other = name_index_find(&search->cluster_of, instance);

	if (!*cluster)
		return;
	if (other != NOT_INDEXED && other != own)
		name_index_set(&search->shared, instance, 0);
	name_index_set(&search->cluster_of, instance, own);
}

int search_exporter(struct search *search, enum prom_exporter_id exporter)
{
	struct prom_fleet *fleet = search->fleet;
	struct buffer query = { 0 };
	struct found found = { 0 };
	int err;

	search->exporter = exporter;
	for (const char *const *marker = prom_exporters[exporter].markers; *marker; marker++) {
		buffer_printf(&query, "%scount " BY_TARGET " (count_over_time(",
			      query.bytes.count ? " or " : "");
		search_open_selector(&query, search, *marker);
		search_put_period(&query, search);
		buffer_text(&query, "))");
	}
	err = search_ask(search, &query, found_keep, &found);
	vec_sort(&found.series, found_by_instance);
	vec_each (series, &found.series) {
		job_for(search, series);
		note_cluster(search, series);
	}
	vec_each (job, &fleet->jobs)
		if (!err && job->exporter == exporter)
			err = probe(search, job);
	vec_each (series, &found.series) {
		uint32_t host = err ? NOT_INDEXED : search_host_for(search, series);

		if (host != NOT_INDEXED &&
		    (prom_exporters[exporter].kind == KIND_PORT || search_has_ports(search, host)))
			search_attach(search, series, host, job_for(search, series)->interval_ns);
	}
	found_free(&found);
	return err;
}
