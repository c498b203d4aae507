/*
 * A search asks which targets have each exporter's marker metric, and joins the targets into hosts.
 * The `instance` label is an address and a port, and so differs between a host's exporters. Take
 * 10.0.0.7:9100, whose node_uname_info says gpu07, and 10.0.0.7:9400 with DCGM's metrics: the
 * first names the host gpu07, and the second joins it by its address. A DCGM in a pod has another
 * address, and joins by its Hostname label.
 *
 * A target that is down has no marker. It still counts as a host if the others of its job have
 * ports, or if it had some an hour or a day before: a host that is seen less must not look better.
 */
#include "prometheus/search.h"
#include "prometheus/promql.h"
#include "remote/hostline.h"
#include "util/median.h"
#include "util/text.h"

#include <stdio.h>

#define PROBED_TARGETS 5
#define ASSUMED_INTERVAL_NS (60 * NS_PER_S) /* Prometheus' default */

#define TARGET_LABELS "instance,job,cluster,host,node,kubernetes_node,nodename,Hostname,hostname"
#define BY_TARGET "by (" TARGET_LABELS ")"

/* How far back a target that shows nothing now is looked up. */
static const char *const offsets[] = { "1h", "1d" };

/* Labels that may name a target's host, the most trusted first. */
static const char *const name_labels[] = { "node",     "kubernetes_node", "nodename",
					   "Hostname", "hostname",	  "host" };

/* node_exporter comes first, as it knows the hosts' names. */
static const enum prom_exporter_id search_order[] = {
	EXPORTER_NODE, EXPORTER_RDMATOP,      EXPORTER_RDMA,
	EXPORTER_EFA,  EXPORTER_RDMATOP_GPUS, EXPORTER_DCGM,
};

struct search {
	struct prom_fleet *fleet;
	struct period period;
	struct error *error;
	strings node_names;
	struct name_index node_name_of; /* by instance */
	struct name_index cluster_of;	/* by instance: a hash of that label */
	struct name_index shared;	/* the instances that stand for several machines */
	enum prom_exporter_id exporter; /* that is being asked about */
	struct prom_job *job;		/* likewise */
	bool is_over_limit;
	bool has_dead_stranger; /* a target is down, and its job does not tell what it is */
};

static const char *port_of(const char *instance)
{
	return instance + strlen(prom_address_of(instance).text);
}

/* The name that the host gives itself; or NULL. */
static const char *own_name(const struct search *search, const struct prom_series *series)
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

/* Or NOT_INDEXED, for a target that is not read. */
static uint32_t host_for(struct search *search, const struct prom_series *series)
{
	struct prom_fleet *fleet = search->fleet;
	const char *instance = prom_series_label(series, "instance"),
		   *name = own_name(search, series);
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

static struct prom_job *job_named(const struct prom_fleet *fleet, const char *name,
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
	struct prom_job *job = job_named(fleet, name, search->exporter);

	if (!job) {
		vec_push(&fleet->jobs,
			 (struct prom_job){ allocated(strdup(name)), search->exporter });
		job = &fleet->jobs.items[fleet->jobs.count - 1];
	}
	if (job->instances.count < PROBED_TARGETS && !strings_contain(&job->instances, instance))
		strings_add(&job->instances, instance);
	return job;
}

static void attach(struct search *search, const struct prom_series *series, uint32_t index,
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

/* Begin a selector, and leave it open for more matchers. */
static void open_selector(struct buffer *query, const struct search *search, const char *metric)
{
	buffer_printf(query, "%s{%s", metric, search->fleet->matchers);
}

static void put_over_period(struct buffer *query, const struct search *search)
{
	buffer_text(query, "}");
	promql_put_range(query, search->period.to_ns - search->period.from_ns);
}

static int ask(struct search *search, struct buffer *query, prom_series_fn *take, void *context)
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

/* A host that is down has the name that it had an hour or a day before. */
static int find_node_names(struct search *search)
{
	struct buffer query = { 0 };

	open_selector(&query, search,
		      "count by (instance,nodename) (count_over_time(node_uname_info");
	put_over_period(&query, search);
	buffer_text(&query, "))");
	array_each (offset, offsets) {
		open_selector(&query, search,
			      " or on (instance) count by (instance,nodename) (node_uname_info");
		buffer_printf(&query, "} offset %s)", *offset);
	}
	return ask(search, &query, take_node_name, search);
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
	open_selector(&query, search, "");
	promql_put_any_of(&query, "__name__", &markers);
	promql_put_any_of(&query, "job", &(strings){ &job->name, 1 });
	promql_put_any_of(&query, "instance", &job->instances);
	put_over_period(&query, search);
	strings_free(&markers);
	search->job = job;
	err = ask(search, &query, take_probe, search);
	job->interval_ns = job->interval_ns ? job->interval_ns : ASSUMED_INTERVAL_NS;
	return err;
}

/* A reply's series, kept so that a failure or a probe can come before they are used. */
struct found {
	VEC(struct prom_series) series;
};

static void keep_labels(void *context, const struct prom_series *series)
{
	struct found *found = context;
	struct prom_series *copy = vec_at(&found->series, found->series.count);

	vec_each (label, &series->labels)
		vec_push(&copy->labels, (struct prom_label){ allocated(strdup(label->name)),
							     allocated(strdup(label->value)) });
}

static void found_free(struct found *found)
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

static int by_instance(const void *a, const void *b)
{
	int order = text_compare_natural(prom_series_label(a, "instance"),
					 prom_series_label(b, "instance"));

	return order ? order
		     : text_compare_natural(prom_series_label(a, "host"),
					    prom_series_label(b, "host"));
}

static bool has_ports(const struct search *search, uint32_t host)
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

static int find_exporter(struct search *search, enum prom_exporter_id exporter)
{
	struct prom_fleet *fleet = search->fleet;
	struct buffer query = { 0 };
	struct found found = { 0 };
	int err;

	search->exporter = exporter;
	for (const char *const *marker = prom_exporters[exporter].markers; *marker; marker++) {
		buffer_printf(&query, "%scount " BY_TARGET " (count_over_time(",
			      query.bytes.count ? " or " : "");
		open_selector(&query, search, *marker);
		put_over_period(&query, search);
		buffer_text(&query, "))");
	}
	err = ask(search, &query, keep_labels, &found);
	vec_sort(&found.series, by_instance);
	vec_each (series, &found.series) {
		job_for(search, series);
		note_cluster(search, series);
	}
	vec_each (job, &fleet->jobs)
		if (!err && job->exporter == exporter)
			err = probe(search, job);
	vec_each (series, &found.series) {
		uint32_t host = err ? NOT_INDEXED : host_for(search, series);

		if (host != NOT_INDEXED &&
		    (prom_exporters[exporter].kind == KIND_PORT || has_ports(search, host)))
			attach(search, series, host, job_for(search, series)->interval_ns);
	}
	found_free(&found);
	return err;
}

/*
 * Add a target that shows no ports now, unless another of its host does. Without a job it takes the
 * interval of another, since a longer one would slow the rules of the whole fleet.
 */
static void attach_silent(struct search *search, const struct prom_series *series,
			  const struct prom_job *job)
{
	uint32_t host = host_for(search, series);

	if (!job && search->fleet->jobs.count)
		job = search->fleet->jobs.items;
	if (host != NOT_INDEXED && !has_ports(search, host))
		attach(search, series, host, job ? job->interval_ns : ASSUMED_INTERVAL_NS);
}

/* One job may hold all the pods of a cluster, of which only those on one port are exporters. */
static bool is_like_its_job(const struct prom_job *job, const char *instance)
{
	vec_each (other, &job->instances)
		if (strcmp(port_of(*other), port_of(*job->instances.items)) != 0)
			return true;
	return job->instances.count < 2 ||
	       !strcmp(port_of(instance), port_of(*job->instances.items));
}

static void take_dead_target(void *context, const struct prom_series *series)
{
	struct search *search = context;
	const struct prom_job *job =
		job_named(search->fleet, prom_series_label(series, "job"), EXPORTER_NONE);

	if (!job || prom_exporters[job->exporter].kind != KIND_PORT ||
	    !is_like_its_job(job, prom_series_label(series, "instance"))) {
		search->has_dead_stranger = true;
		return;
	}
	search->exporter = job->exporter;
	attach_silent(search, series, job);
}

/* Those that are down for all of the period, or at its end. */
static void put_dead_targets(struct buffer *query, const struct search *search)
{
	open_selector(query, search, "(max " BY_TARGET " (max_over_time(up");
	put_over_period(query, search);
	open_selector(query, search, ")) == 0 or max " BY_TARGET " (up");
	buffer_text(query, "}) == 0)");
}

static int find_dead_targets(struct search *search)
{
	struct buffer query = { 0 };

	put_dead_targets(&query, search);
	return ask(search, &query, take_dead_target, search);
}

static void attach_marked(struct search *search, const struct found *found, const char *marker)
{
	vec_each (series, &found->series)
		if (!strcmp(prom_series_label(series, "__name__"), marker))
			attach_silent(search, series,
				      job_named(search->fleet, prom_series_label(series, "job"),
						search->exporter));
}

/* A whole job may be down, as a rack's is without power. Its old markers tell what it was. */
static int find_dead_strangers(struct search *search)
{
	struct buffer query = { 0 };
	struct found found = { 0 };
	strings markers = { 0 };
	int err;

	array_each (exporter, prom_exporters)
		for (const char *const *marker = exporter->markers;
		     exporter->kind == KIND_PORT && *marker; marker++)
			strings_add(&markers, *marker);
	buffer_text(&query, "count by (__name__," TARGET_LABELS ") ((");
	array_each (offset, offsets) {
		open_selector(&query, search, offset > offsets ? " or " : "");
		promql_put_any_of(&query, "__name__", &markers);
		buffer_printf(&query, "} offset %s", *offset);
	}
	buffer_text(&query, ") and on (instance,job) ");
	put_dead_targets(&query, search);
	buffer_text(&query, ")");
	err = ask(search, &query, keep_labels, &found);
	vec_sort(&found.series, by_instance);
	array_each (exporter, search_order) {
		search->exporter = *exporter;
		for (const char *const *marker = prom_exporters[*exporter].markers; !err && *marker;
		     marker++)
			attach_marked(search, &found, *marker);
	}
	strings_free(&markers);
	found_free(&found);
	return err;
}

/* The collector fails alike for one bad file and for a host without an adapter. */
static void take_failed_collector(void *context, const struct prom_series *series)
{
	struct search *search = context;
	struct prom_fleet *fleet = search->fleet;
	const char *instance = prom_series_label(series, "instance");
	const struct prom_job *job =
		job_named(fleet, prom_series_label(series, "job"), EXPORTER_NODE);
	bool had_ports = *series->values.items > 0;

	search->exporter = EXPORTER_NODE;
	if (had_ports || fleet->listed->count)
		attach_silent(search, series, job);
	else if (!prom_fleet_target_of(fleet, instance, prom_series_label(series, "host")) &&
		 name_index_find(&fleet->by_address, prom_address_of(instance).text) == NOT_INDEXED)
		strings_add(&fleet->portless, own_name(search, series)
						      ? own_name(search, series)
						      : prom_address_of(instance).text);
}

/* A target's value is above 0 if it had ports an hour or a day before. */
static int find_failed_collectors(struct search *search)
{
	const char *marker = *prom_exporters[EXPORTER_NODE].markers;
	struct buffer failed = { 0 }, query = { 0 };

	open_selector(&failed, search,
		      "(max " BY_TARGET " (max_over_time(node_scrape_collector_success");
	buffer_text(&failed, "collector=\"infiniband\"");
	put_over_period(&failed, search);
	buffer_text(&failed, ")) == 0)");
	buffer_printf(&query, "(%s + 1 and on (instance) (count by (instance) (",
		      buffer_string(&failed));
	open_selector(&query, search, marker);
	buffer_text(&query, "} offset 1h) or count by (instance) (");
	open_selector(&query, search, marker);
	buffer_printf(&query, "} offset 1d))) or %s", buffer_string(&failed));
	buffer_free(&failed);
	strings_free(&search->fleet->portless);
	return ask(search, &query, take_failed_collector, search);
}

static void choose_exporters(struct prom_fleet *fleet)
{
	int64_t longest_ns = 0;

	vec_each (host, &fleet->hosts) {
		enum prom_exporter_id *chosen = host->exporter;

		array_each (exporter, host->exporter)
			*exporter = EXPORTER_NONE;
		for (enum prom_exporter_id id = EXPORTER_COUNT; id--;)
			if (host->interval_ns[id])
				chosen[prom_exporters[id].kind == KIND_GPU ? PART_GPUS
									   : PART_LEAD] = id;
		if (host->interval_ns[EXPORTER_NODE] && chosen[PART_LEAD] != EXPORTER_NODE)
			chosen[PART_AID] = EXPORTER_NODE;
		if (chosen[PART_LEAD] != EXPORTER_NONE)
			longest_ns = MAX(longest_ns, host->interval_ns[chosen[PART_LEAD]]);
	}
	fleet->interval_ns = longest_ns;
}

int prom_fleet_search(struct prom_fleet *fleet, struct period period, struct error *error)
{
	struct search search = { fleet, period, error };
	int err;

	while (fleet->hosts.count < fleet->listed->count)
		prom_fleet_add(fleet, fleet->listed->items[fleet->hosts.count]);
	prom_fleet_forget_jobs(fleet);
	fleet->searches++;
	fleet->newest_ns = 0;
	err = find_node_names(&search);
	array_each (exporter, search_order)
		if (!err && (prom_exporters[*exporter].kind == KIND_PORT ||
			     (fleet->hosts.count && fleet->hosts.count <= fleet->most_gpu_hosts)))
			err = find_exporter(&search, *exporter);
	if (!err)
		err = find_dead_targets(&search);
	if (!err && search.has_dead_stranger)
		err = find_dead_strangers(&search);
	if (!err)
		err = find_failed_collectors(&search);
	if (!err && search.is_over_limit)
		err = error_set(error, -EIO,
				"%.200s has more than the limit of %d hosts: choose among them "
				"with --match",
				fleet->server->url, HOSTLIST_MOST_HOSTS);
	choose_exporters(fleet);
	fleet->searched = err ? NO_TIME : period;
	strings_free(&search.node_names);
	name_index_free(&search.node_name_of);
	name_index_free(&search.cluster_of);
	name_index_free(&search.shared);
	return err;
}
