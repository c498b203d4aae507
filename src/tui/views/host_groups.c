#include "tui/views/host_groups.h"
#include "util/name_index.h"
#include "util/text.h"

#include <stdio.h>

#define DIGITS "0123456789"

/*
 * A name without its last number: gpu-r12-n07 is of gpu-r12-n*. Where that is its only number, the
 * hundreds stay: nid001234 is of nid0012*.
 */
static void put_prefix(const char *host, char name[HOST_NAME_SIZE])
{
	size_t end = host[strspn(host, DIGITS ".")] ? strcspn(host, ".") : strlen(host), first;

	while (end && !strchr(DIGITS, host[end - 1]))
		end--;
	for (first = end; first && strchr(DIGITS, host[first - 1]);)
		first--;
	if (end - first > 2 && strcspn(host, DIGITS) == first)
		first = end - 2;
	snprintf(name, HOST_NAME_SIZE, "%.*s%s", (int)(end ? first : strlen(host)), host,
		 end || !*host ? "*" : "");
}

/* Where each rail has a switch of its own, the hosts that share one of those share them all. */
static const char *switch_of(const struct sample *sample)
{
	const char *first = NULL;

	vec_each (port, &sample->ports) {
		const char *name = entity_fact(port->entity, FACT_NEIGHBOR);

		name = name ? name : entity_fact(port->entity, FACT_PLANNED_NEIGHBOR);
		if (name && port->role == PORT_ROLE_RAIL)
			return name;
		first = first ? first : name;
	}
	return first ? first : "no known switch";
}

static void name_group(const struct ui *ui, const struct host_row *host, char name[HOST_NAME_SIZE])
{
	const struct job_summary *job = cluster_state_job(&ui->state, host->host);

	if (ui->settings->of[SETTING_GROUPS] == GROUPS_PREFIX)
		put_prefix(host->line.name, name);
	else if (ui->settings->of[SETTING_GROUPS] == GROUPS_SWITCH)
		snprintf(name, HOST_NAME_SIZE, "%s", switch_of(&host->host->sample));
	else if (!job)
		snprintf(name, HOST_NAME_SIZE, "no job");
	else if (*job->id)
		snprintf(name, HOST_NAME_SIZE, "job %s", job->id);
	else
		snprintf(name, HOST_NAME_SIZE, "job #%s", units_integer(job->serial).text);
}

/* A group is as bad as its worst host, whose note it quotes. */
static void sum_up(struct host_row *group)
{
	const struct host_row *worst = group->members;
	struct totals totals = { { UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN } };
	size_t counts[CONDITION_OK + 1] = { 0 };
	struct buffer note = { 0 };
	double errors_per_s = UNKNOWN;
	bool errors_are_partial = false;

	each_host_row (host, group) {
		worst = host->condition < worst->condition ? host : worst;
		counts[host->condition]++;
		errors_per_s = add_known(errors_per_s, host->line.errors_per_s);
		errors_are_partial |= isnan(host->line.errors_per_s);
		totals.active_ports += host->line.totals.active_ports;
		totals.link_gbps = add_known(totals.link_gbps, host->line.totals.link_gbps);
		for (enum flow flow = 0; flow < FLOW_COUNT; flow++) {
			double per_s = host->line.totals.per_s[flow];

			totals.per_s[flow] = add_known(totals.per_s[flow], per_s);
			totals.partial[flow] |= isnan(per_s) || host->line.totals.partial[flow];
		}
	}
	conditions_put(&note, counts);
	if (*worst->line.note)
		buffer_printf(&note, "; %s: %s", worst->line.name, worst->line.note);
	group->line = worst->line;
	group->line.name = group->group;
	group->line.totals = totals;
	group->line.errors_per_s = errors_per_s;
	group->line.errors_are_partial = errors_are_partial;
	text_copy(group->line.note, sizeof(group->line.note), buffer_string(&note));
	group->host = worst->host;
	group->condition = worst->condition;
	buffer_free(&note);
}

size_t host_groups_gather(const struct ui *ui, struct host_row *hosts, size_t count,
			  struct host_row *groups)
{
	VEC(struct host_row *) lasts = { 0 };
	struct name_index index = { 0 };
	size_t group_count = 0;

	for (struct host_row *host = hosts; host < hosts + count; host++) {
		char name[HOST_NAME_SIZE];
		uint32_t number;

		name_group(ui, host, name);
		number = name_index_find(&index, name);
		if (number == NOT_INDEXED) {
			number = (uint32_t)group_count++;
			name_index_set(&index, name, number);
			groups[number] = (struct host_row){ .members = host };
			memcpy(groups[number].group, name, sizeof(name));
		} else {
			(*vec_at(&lasts, number))->next_member = host;
		}
		*vec_at(&lasts, number) = host;
	}
	for (size_t i = 0; i < group_count; i++)
		sum_up(&groups[i]);
	vec_free(&lasts);
	name_index_free(&index);
	return group_count;
}

uint64_t host_group_key(const char *name)
{
	return text_hash(TEXT_HASH_START, name);
}

void hosts_leave_group(struct ui *ui)
{
	ui->lists[VIEW_HOSTS].key = host_group_key(ui->group);
	ui->lists[VIEW_HOSTS].anchored = true;
	*ui->group = '\0';
}
