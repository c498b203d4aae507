#include "cable/far_port.h"

#define IDENTIFY_NS (600 * NS_PER_S)
#define WITHOUT_LID_NS (10 * NS_PER_S)

/* Silence mostly means a key, and then each SMP is a trap for the subnet manager. */
#define SILENT_SMP_WAIT_NS (300 * NS_PER_S)
#define MOST_SILENT_SMPS 3

void far_port_forget_silence(struct far_port *far)
{
	far->smp = far->pma = (struct backoff){ 0 };
}

static void identify(struct far_port *far, queries *list, int64_t now_ns)
{
	struct smp_route hop = { 1, { far->exchange.transport->port } };
	struct node_info node;

	queries_add_smp(list, hop, SMP_NODE_INFO, 0, far, NULL);
	exchange_run(&far->exchange, list);
	node = list->items->result ? (struct node_info){ 0 } : mad_node_info(list->items->data);
	/* After a new link, what was there before is no longer known to be. */
	if (node.guid ? node.guid != far->node.guid : !far->smp.due_ns) {
		far->node = node;
		*far->description = '\0';
		far->lid = 0;
		far->has_abilities = false;
	}
	if (!node.guid) {
		backoff_fail(&far->smp, now_ns, SILENT_SMP_WAIT_NS, SILENT_SMP_WAIT_NS);
		return;
	}
	far->node = node;
	list->count = 0;
	queries_add_smp(list, hop, SMP_NODE_DESCRIPTION, 0, far, NULL);
	queries_add_smp(list, hop, SMP_PORT_INFO, node.type == NODE_SWITCH ? 0 : node.entry_port,
			far, NULL);
	exchange_run(&far->exchange, list);
	if (!list->items[0].result)
		mad_node_description(list->items[0].data, far->description);
	far->lid = list->items[1].result ? 0 : mad_port_info(list->items[1].data, NULL).lid;
	far->smp = (struct backoff){ .due_ns = now_ns + (far->lid && !list->items[0].result
								 ? IDENTIFY_NS
								 : WITHOUT_LID_NS) };
}

/* Returns false if it is silent. */
static bool read_counters(struct far_port *far, queries *list)
{
	bool has_answered = false;

	if (!far->has_abilities) {
		queries_add_pma(list, far->lid, PMA_CLASS_PORT_INFO, 0, far, NULL);
		exchange_run(&far->exchange, list);
		if (list->items->result && list->items->result != -EREMOTEIO)
			return false;
		far->has_abilities = true;
		far->abilities = list->items->result ? 0 : mad_pma_abilities(list->items->data);
		list->count = 0;
	}
	/* Its traffic is our own port's, so the wide attribute is of use only for errors. */
	if (!(far->abilities & PMA_WIDE_ERRORS))
		far->abilities &= ~(unsigned int)PMA_WIDE_TRAFFIC;
	port_counters_ask(list, far->lid, far->abilities, far->node.entry_port, far, NULL);
	exchange_run(&far->exchange, list);
	vec_each (query, list) {
		port_counters_take(&far->counters, query, far->abilities);
		has_answered |= !query->result;
	}
	return has_answered;
}

void far_port_read(struct far_port *far)
{
	int64_t now_ns = exchange_now_ns(&far->exchange);
	uint64_t downs = far->counters.values[PMA_LINK_DOWNS];
	bool had_counters = far->counters.read_ns[PMA_LINK_DOWNS];
	queries list = { 0 };

	memset(far->counters.read_ns, 0, sizeof(far->counters.read_ns));
	if (now_ns >= far->smp.due_ns && far->smp.failures < MOST_SILENT_SMPS)
		identify(far, &list, now_ns);
	list.count = 0;
	if (far->lid && now_ns >= far->pma.due_ns) {
		if (read_counters(far, &list))
			far->pma = (struct backoff){ 0 };
		else
			backoff_fail(&far->pma, now_ns, SILENT_LEAST_WAIT_NS, SILENT_SMP_WAIT_NS);
	}
	/* The cable may have been moved between two looks at our port, or the LID have changed. */
	if (had_counters && !far->smp.failures &&
	    (far->pma.failures || far->counters.values[PMA_LINK_DOWNS] > downs))
		far->smp.due_ns = now_ns;
	vec_free(&list);
}
