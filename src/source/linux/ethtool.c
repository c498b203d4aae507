#include "source/linux/ethtool.h"
#include "counters/counters.h"
#include "data/counter.h"
#include "util/clock.h"
#include "util/text.h"

#include <sys/mman.h>
#include <unistd.h>

#define MOST_STATISTICS 262144

/* Less than this between two reads may be only the host's own chatter. */
#define LEAST_BUSY_BYTES 1e8
#define BUSY_PRIORITY_SHARE 0.9

/*
 * The kernel may write as many entries as the driver has by then, whatever we asked for. So each
 * part has room for far more than we expect, in pages that stay untouched, and ends at a page
 * that cannot be written.
 */
static int make_room(struct ethtool *ethtool, size_t count)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	size_t half = ((2 * count + 1024) * ETH_GSTRING_LEN / page + 2) * page;
	char *area;

	if (ethtool->area_size >= 2 * half)
		return 0;
	ethtool_release(ethtool);
	area = mmap(NULL, 2 * half, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (area == MAP_FAILED)
		return -ENOMEM;
	ethtool->area = area;
	ethtool->area_size = 2 * half;
	if (mprotect(area + half - page, page, PROT_NONE) ||
	    mprotect(area + 2 * half - page, page, PROT_NONE)) {
		ethtool_release(ethtool);
		return -ENOMEM;
	}
	return 0;
}

void ethtool_release(struct ethtool *ethtool)
{
	if (ethtool->area)
		munmap(ethtool->area, ethtool->area_size);
	ethtool->area = NULL;
	ethtool->area_size = 0;
}

static int count_statistics(struct ethtool *ethtool, uint32_t *count)
{
	uint64_t words[sizeof(struct ethtool_sset_info) / 8 + 1] = { 0 };
	const struct ethtool_sset_info request = { .cmd = ETHTOOL_GSSET_INFO,
						   .sset_mask = 1U << ETH_SS_STATS };
	int err;

	memcpy(words, &request, sizeof(request));
	err = ethtool->call(ethtool->netdev, words);
	memcpy(count, (char *)words + sizeof(request), sizeof(*count));
	return !err && *count > MOST_STATISTICS ? -E2BIG : err;
}

static bool is_unchanged(const struct ethtool_table *table, const struct ethtool_stats *values)
{
	vec_each (statistic, &table->known)
		if (values->data[statistic->position] != statistic->value)
			return false;
	return table->known.count;
}

/* The names are mlx5's and bnxt_en's. Returns an index in a table's sent, or -1. */
static int find_sent(const char *name)
{
	const char *mlx5 = text_after(name, "tx_prio"), *bnxt = text_after(name, "tx_bytes_pri");
	const char *number = mlx5 ? mlx5 : bnxt;

	if (!strcmp(name, "tx_vport_rdma_unicast_bytes"))
		return ETHTOOL_RDMA_SENT;
	if (!number || *number < '0' || *number >= '0' + ETHTOOL_PRIORITIES)
		return -1;
	return strcmp(number + 1, mlx5 ? "_bytes" : "") ? -1 : *number - '0';
}

static void follow_sent(struct ethtool_table *table, const struct ethtool_stats *values,
			bool is_first)
{
	array_each (sent, table->sent) {
		uint64_t value = sent->place ? values->data[sent->place - 1] : 0;

		sent->rise = !is_first && value > sent->value ? value - sent->value : 0;
		sent->value = value;
	}
}

int ethtool_busy_priority(const struct ethtool_table *table)
{
	const struct ethtool_sent *rdma = &table->sent[ETHTOOL_RDMA_SENT];
	double all = 0;

	for (int priority = 0; priority < ETHTOOL_PRIORITIES; priority++)
		all += (double)table->sent[priority].rise;
	/* A checkpoint over TCP takes another priority by design. */
	if (all < LEAST_BUSY_BYTES || (rdma->place && (double)rdma->rise < all / 2))
		return -1;
	for (int priority = 0; priority < ETHTOOL_PRIORITIES; priority++)
		if ((double)table->sent[priority].rise >= BUSY_PRIORITY_SHARE * all)
			return priority;
	return -1;
}

static int take_known(struct ethtool_table *table, const struct ethtool_gstrings *names,
		      const struct ethtool_stats *values)
{
	table->known.count = 0;
	array_each (sent, table->sent)
		sent->place = 0;
	for (uint32_t i = 0; i < table->count; i++) {
		struct ethtool_statistic statistic = { .position = i, .value = values->data[i] };
		const struct counter_def *def;

		memcpy(statistic.name, names->data + (size_t)i * ETH_GSTRING_LEN, ETH_GSTRING_LEN);
		if (find_sent(statistic.name) >= 0)
			table->sent[find_sent(statistic.name)].place = i + 1;
		def = counter_lookup(statistic.name, ORIGIN_ETHTOOL, 0);
		if ((def->role || def->rule) && vec_push(&table->known, statistic))
			return -ENOMEM;
	}
	return table->known.count ? 0 : -EOPNOTSUPP;
}

/*
 * mlx5's list changes with its PFC settings, even at the same length. Its names cost firmware
 * commands too, so they are fetched again only if a value that we use has changed.
 */
static int read_counted(struct ethtool *ethtool, struct ethtool_table *table)
{
	struct ethtool_gstrings *names;
	struct ethtool_stats *values;
	bool is_first = !table->known.count;
	int err = make_room(ethtool, table->count);

	if (err)
		return err;
	names = ethtool->area;
	values = (void *)((char *)ethtool->area + ethtool->area_size / 2);
	*names = (struct ethtool_gstrings){ ETHTOOL_GSTRINGS, ETH_SS_STATS, table->count };
	*values = (struct ethtool_stats){ ETHTOOL_GSTATS, table->count };
	err = ethtool->call(ethtool->netdev, values);
	table->read_ns = clock_now_ns();
	if (err)
		return err;
	if (values->n_stats != table->count)
		return -EAGAIN;
	if (!is_unchanged(table, values)) {
		err = ethtool->call(ethtool->netdev, names);
		if (!err)
			err = names->len == table->count ? take_known(table, names, values)
							 : -EAGAIN;
	}
	if (!err)
		follow_sent(table, values, is_first);
	return err;
}

int ethtool_read(struct ethtool *ethtool, struct ethtool_table *table)
{
	int err = table->count ? read_counted(ethtool, table) : -EAGAIN;

	if (err == -EAGAIN) {
		table->known.count = 0;
		err = count_statistics(ethtool, &table->count);
		if (!err)
			err = table->count ? read_counted(ethtool, table) : -EOPNOTSUPP;
	}
	if (err)
		table->count = 0;
	return err;
}
