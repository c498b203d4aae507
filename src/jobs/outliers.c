#include "jobs/outliers.h"
#include "health/alarm.h"
#include "util/text.h"
#include "util/units.h"

#include <stdio.h>

/* What a port can have from its bring-up or from maintenance is less than the least. */
static const struct {
	enum rule_id rule;
	uint64_t least;
} kinds_of_error[] = { { RULE_LINK_DOWNED, 2 },	  { RULE_RETRAINED, 2 },
		       { RULE_PCIE_ERRORS, 1 },	  { RULE_BIT_ERRORS, 100 },
		       { RULE_LINK_ERRORS, 100 }, { RULE_PCIE_CORRECTED, 100 } };

struct total {
	const struct job_host *host;
	struct entity *entity;
	const struct counter *counter; /* the highest of its kind */
	uint64_t value;
};

typedef VEC(struct total) totals;

static int downward(const void *left, const void *right)
{
	const struct total *a = left, *b = right;

	return a->value != b->value ? COMPARE(b->value, a->value)
				    : COMPARE(a->host->workload, b->host->workload);
}

static int gather(const struct job_host *host, enum rule_id rule, totals *list)
{
	vec_each (port, &host->sample->ports) {
		const struct counter_value *values =
			host->model->by_handle.items[port->handle]->values;
		struct total total = { host, port->entity };

		for (size_t i = 0; i < port->entity->counters.count; i++) {
			if (port->entity->counters.items[i].rule != rule || !values[i].known ||
			    values[i].value < total.value)
				continue;
			total.counter = &port->entity->counters.items[i];
			total.value = values[i].value;
		}
		if (total.counter && workload_uses(host->sample, port) && vec_push(list, total))
			return -ENOMEM;
	}
	return 0;
}

/* The usual total is what three quarters of the rails stay within. */
static int pick(const totals *list, uint64_t least, outliers *found)
{
	uint64_t usual = list->items[list->count / (OUTNUMBERED_BY + 1)].value;

	vec_each (total, list) {
		struct outlier outlier = { total->host->sample->host.index,
					   FINDING(RULE_ERROR_TOTAL,
						   (uint32_t)(total->counter -
							      total->entity->counters.items),
						   (double)total->value, (double)usual) };

		if (found->count == MOST_OUTLIERS || total->value < least ||
		    total->value / FAR_MORE_ERRORS < usual)
			break;
		outlier.finding.entity = total->entity;
		text_copy(outlier.finding.names, sizeof(outlier.finding.names),
			  usual ? " or less" : "");
		if (vec_push(found, outlier))
			return -ENOMEM;
		finding_hold(&outlier.finding);
	}
	return 0;
}

int outliers_find(const struct job_hosts *hosts, outliers *found)
{
	totals list = { 0 };
	int err = 0;

	array_each (kind, kinds_of_error) {
		list.count = 0;
		vec_each (host, hosts)
			if (!err)
				err = gather(host, kind->rule, &list);
		vec_sort(&list, downward);
		if (!err && list.count > OUTNUMBERED_BY)
			err = pick(&list, kind->least, found);
	}
	vec_free(&list);
	return err;
}

void outliers_free(outliers *found)
{
	vec_each (outlier, found)
		finding_release(&outlier->finding);
	vec_free(found);
}
