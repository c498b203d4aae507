#include "lib/span_totals.h"
#include "util/text.h"

#include <stdio.h>

#define TABLE_SIZE ((size_t)4 * RDMATOP_MOST_SPAN_ROWS)

#define MOST_MISSED_SHARE 0.01

static bool is_row_of(const struct span_row *row, const struct span_key *key)
{
	if (row->kind != key->kind || row->count != key->count || strcmp(row->name, key->name) != 0)
		return false;
	for (size_t i = 0; i < key->count; i++)
		if (row->values[i] != key->values[i] || strcmp(row->names[i], key->names[i]) != 0)
			return false;
	return true;
}

static struct span_row **place_of(const struct span_totals *span_totals, const struct span_key *key)
{
	uint64_t hash = text_hash(TEXT_HASH_START, key->name);

	for (size_t i = 0; i < key->count; i++)
		hash = (hash ^ (uint64_t)key->values[i]) * UINT64_C(0x9e3779b97f4a7c15);
	for (hash >>= 40;; hash++) {
		struct span_row **place = &span_totals->table[hash % TABLE_SIZE];

		if (!*place || is_row_of(*place, key))
			return place;
	}
}

static struct span_row *add_row(struct span_totals *span_totals, const struct span_key *key)
{
	struct span_row *row = calloc(1, sizeof(*row));

	if (!row || vec_push(&span_totals->rows, row)) {
		free(row);
		return NULL;
	}
	snprintf(row->name, sizeof(row->name), "%s", key->name);
	row->kind = key->kind;
	row->index = span_totals->rows.count - 1;
	row->shortest_ns = NEVER;
	row->count = key->count;
	for (size_t i = 0; i < key->count; i++) {
		snprintf(row->names[i], sizeof(row->names[i]), "%s", key->names[i]);
		row->values[i] = key->values[i];
	}
	return row;
}

void span_row_enter(struct span_row *row, int64_t start_ns)
{
	row->open++;
	row->open_since_ns += (uint64_t)start_ns;
}

struct span_row *span_totals_enter(struct span_totals *span_totals, const struct span_key *key,
				   int64_t start_ns)
{
	const struct span_key other = { .name = "(other)", .kind = key->kind };
	struct span_row **place;

	if (!span_totals->table)
		span_totals->table = calloc(TABLE_SIZE, sizeof(struct span_row *));
	if (!span_totals->slices)
		span_totals->slices =
			malloc(SPAN_TOTALS_MOST_SLICES * sizeof(*span_totals->slices));
	if (!span_totals->table || !span_totals->slices)
		return NULL;
	place = place_of(span_totals, key);
	if (!*place && span_totals->rows.count >= RDMATOP_MOST_SPAN_ROWS) {
		key = &other;
		place = place_of(span_totals, key);
	}
	if (!*place)
		*place = add_row(span_totals, key);
	if (*place)
		span_row_enter(*place, start_ns);
	return *place;
}

/* The row's sums for this port. NULL without memory, which spoils the row. */
static struct port_amounts *sums_of(struct span_row *row, const struct port_amounts *port,
				    size_t likely)
{
	struct port_amounts *sums = amounts_find(&row->ports, port->serial, likely);

	if (!sums && amounts_push(&row->ports, (struct port_amounts){ port->entity, port->serial,
								      .limit_gbps = UNKNOWN })) {
		row->incomplete = true;
		return NULL;
	}
	sums = sums ? sums : &row->ports.items[row->ports.count - 1];
	if (sums->entity != port->entity)
		entity_hold(&sums->entity, port->entity);
	sums->limit_gbps = fmax(sums->limit_gbps, port->limit_gbps);
	sums->is_in_total |= port->is_in_total;
	sums->is_stepped |= port->is_stepped;
	sums->classes |= port->classes;
	return sums;
}

static void add_change(struct span_row *row, const port_amounts_list *change, int64_t duration_ns)
{
	vec_each (port, change) {
		struct port_amounts *sums = sums_of(row, port, port - change->items);

		for (int i = 0; sums && i < AMOUNT_COUNT; i++) {
			if (isnan(port->amounts[i])) {
				sums->missed_ns[i] += MAX(duration_ns, 1);
				continue;
			}
			sums->amounts[i] += port->amounts[i];
			if (i >= 2)
				continue;
			sums->margins[i] += port->margins[i];
			sums->strays[i] += port->strays[i];
		}
	}
}

void span_totals_leave(struct span_totals *span_totals, struct span_row *row, struct slice slice,
		       int64_t cpu_ns, const port_amounts_list *change)
{
	row->open--;
	row->open_since_ns -= (uint64_t)slice.start_ns;
	row->entered++;
	row->wall_ns += slice.duration_ns;
	row->cpu_ns += cpu_ns;
	row->shortest_ns = MIN(row->shortest_ns, slice.duration_ns);
	row->longest_ns = MAX(row->longest_ns, slice.duration_ns);
	for (int direction = 0; direction < 2; direction++) {
		slice.bytes[direction] =
			change ? amounts_total(change).amounts[direction] : UNKNOWN;
		slice.gbps[direction] =
			change ? amounts_total_gbps(change, direction, slice.duration_ns) : UNKNOWN;
	}
	if (change)
		add_change(row, change, slice.duration_ns);
	else if (row->kind != RDMATOP_SPAN_CHEAP)
		row->failed_ns += MAX(slice.duration_ns, 1);
	span_totals->slices[span_totals->slice_count++ % SPAN_TOTALS_MOST_SLICES] = slice;
}

/* A read that failed, or that a cache answered, is bridged by the next. */
static bool is_awaited(const struct port_amounts *then, const struct port_amounts *now,
		       enum flow flow)
{
	return then && !isnan(then->amounts[flow]) &&
	       (isnan(now->amounts[flow]) || now->read_ns[flow] == then->read_ns[flow]);
}

/* The row has had a share of the time since the last good read, and so gets that of the rise. */
static void pay(struct port_amounts *sums, const struct port_amounts *then,
		const struct port_amounts *now, enum flow flow, int64_t now_ns)
{
	double rise = then && then->gaps[flow] == now->gaps[flow]
			      ? now->amounts[flow] - then->amounts[flow]
			      : UNKNOWN;
	double share =
		then ? (double)sums->owed_ns[flow] / (double)(now_ns - then->known_ns[flow]) : 0;

	if (isnan(rise))
		sums->missed_ns[flow] += sums->owed_ns[flow];
	else
		sums->amounts[flow] += rise * share;
	/* All of it, or none, may have been moved in that part of the time. */
	if (!isnan(rise) && flow_is_bytes(flow) && share > 0 && share != 1)
		sums->margins[flow] += rise * MAX(share, 1 - share);
	sums->owed_ns[flow] = 0;
}

static void share_with(const struct span_totals *span_totals, struct span_row *row, int64_t new_ns,
		       int64_t now_ns)
{
	row->is_owed = false;
	vec_each (now, &span_totals->next) {
		size_t likely = now - span_totals->next.items;
		const struct port_amounts *then =
			amounts_find(&span_totals->last, now->serial, likely);
		struct port_amounts *sums = sums_of(row, now, likely);

		for (enum flow flow = 0; sums && flow < FLOW_COUNT; flow++) {
			sums->owed_ns[flow] += new_ns;
			if (is_awaited(then, now, flow))
				row->is_owed |= sums->owed_ns[flow] > 0;
			else
				pay(sums, then, now, flow, now_ns);
		}
	}
}

static void keep_good_reads(struct span_totals *span_totals, int64_t now_ns)
{
	port_amounts_list last = span_totals->last;

	vec_each (now, &span_totals->next) {
		const struct port_amounts *then =
			amounts_find(&last, now->serial, now - span_totals->next.items);

		for (enum flow flow = 0; flow < FLOW_COUNT; flow++) {
			now->known_ns[flow] = now_ns;
			if (!is_awaited(then, now, flow))
				continue;
			now->amounts[flow] = then->amounts[flow];
			now->gaps[flow] = then->gaps[flow];
			now->read_ns[flow] = then->read_ns[flow];
			now->known_ns[flow] = then->known_ns[flow];
		}
	}
	span_totals->last = span_totals->next;
	span_totals->next = last;
}

void span_totals_share_out(struct span_totals *span_totals, const struct sample *sample,
			   int64_t now_ns)
{
	/* Without memory, the next sample serves. */
	if (amounts_snapshot(&span_totals->next, sample))
		return;
	vec_each (item, &span_totals->rows) {
		struct span_row *row = *item;
		int64_t spent_ns =
			row->wall_ns + (int64_t)(row->open * (uint64_t)now_ns - row->open_since_ns);

		if (row->kind != RDMATOP_SPAN_CHEAP ||
		    (spent_ns <= row->shared_ns && !row->is_owed))
			continue;
		share_with(span_totals, row, MAX(spent_ns - row->shared_ns, 0), now_ns);
		row->shared_ns = MAX(spent_ns, row->shared_ns);
	}
	keep_good_reads(span_totals, now_ns);
}

int span_row_amounts(const struct span_row *row, port_amounts_list *out, double *coverage)
{
	int64_t spent_ns = MAX(MAX(row->wall_ns, row->shared_ns), 1);
	bool is_cheap = row->kind == RDMATOP_SPAN_CHEAP;
	int64_t unsampled_ns = is_cheap ? spent_ns - row->shared_ns : row->failed_ns;

	amounts_clear(out);
	*coverage = UNKNOWN;
	vec_each (sums, &row->ports) {
		struct port_amounts port = *sums;

		for (int i = 0; i < AMOUNT_COUNT; i++) {
			int64_t owed_ns = i < FLOW_COUNT ? sums->owed_ns[i] : 0;
			double missed = (double)(sums->missed_ns[i] + owed_ns + unsampled_ns) /
					(double)spent_ns;

			if (row->incomplete || missed > MOST_MISSED_SHARE)
				port.amounts[i] = UNKNOWN;
			else if (i < 2)
				*coverage = fmin(*coverage, 1 - missed);
		}
		if (amounts_push(out, port))
			return -ENOMEM;
	}
	if (!is_cheap)
		return 0;
	/* They are read seconds apart, so a sample cannot tell whose they were. */
	amounts_forget_errors(out);
	amounts_allow_for_refresh(out, spent_ns / (int64_t)MAX(row->entered + row->open, 1));
	return 0;
}

void span_totals_free(struct span_totals *span_totals)
{
	vec_each (row, &span_totals->rows) {
		amounts_free(&(*row)->ports);
		free(*row);
	}
	vec_each (snapshot, &span_totals->snapshots) {
		amounts_free(*snapshot);
		free(*snapshot);
	}
	vec_free(&span_totals->rows);
	vec_free(&span_totals->snapshots);
	amounts_free(&span_totals->last);
	amounts_free(&span_totals->next);
	free(span_totals->table);
	free(span_totals->slices);
}
