/* A search finds the targets that answer and then those that do not, and chooses among each host's.
 */
#include "prometheus/search_private.h"
#include "remote/hostline.h"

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

/* A host keeps its place after it has gone, so hosts that come and go reach the limit too. */
static int refuse_too_many(const struct prom_fleet *fleet, struct error *error)
{
	size_t gone = 0;

	vec_each (host, &fleet->hosts)
		gone += host->search != fleet->searches;
	if (gone)
		return error_set(error, -EOVERFLOW,
				 "%.200s has had more than the limit of %d hosts during this run, "
				 "of which %zu have gone: start again, or read a shorter time or "
				 "fewer hosts with --match",
				 fleet->server->url, HOSTLIST_MOST_HOSTS, gone);
	return error_set(
		error, -EOVERFLOW,
		"%.200s has more than the limit of %d hosts: choose among them with --match",
		fleet->server->url, HOSTLIST_MOST_HOSTS);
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
	err = search_node_names(&search);
	array_each (exporter, search_order)
		if (!err && (prom_exporters[*exporter].kind == KIND_PORT ||
			     (fleet->hosts.count && fleet->hosts.count <= fleet->most_gpu_hosts)))
			err = search_exporter(&search, *exporter);
	if (!err)
		err = search_dead_targets(&search);
	if (!err && search.is_over_limit)
		err = refuse_too_many(fleet, error);
	choose_exporters(fleet);
	fleet->searched = err ? NO_TIME : period;
	strings_free(&search.node_names);
	name_index_free(&search.node_name_of);
	name_index_free(&search.cluster_of);
	name_index_free(&search.shared);
	return err;
}
