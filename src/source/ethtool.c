#include "source/ethtool.h"

#include <linux/ethtool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MOST_STATISTICS 262144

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

int ethtool_read(struct ethtool *ethtool, bool with_values, ethtool_take_fn *take, void *context)
{
	struct ethtool_gstrings *names;
	struct ethtool_stats *values;
	uint32_t count;
	int err = count_statistics(ethtool, &count);

	if (!err && count)
		err = make_room(ethtool, count);
	if (err || !count)
		return err;
	names = ethtool->area;
	values = (void *)((char *)ethtool->area + ethtool->area_size / 2);
	*names = (struct ethtool_gstrings){ ETHTOOL_GSTRINGS, ETH_SS_STATS, count };
	*values = (struct ethtool_stats){ ETHTOOL_GSTATS, count };
	err = ethtool->call(ethtool->netdev, names);
	if (!err && with_values)
		err = ethtool->call(ethtool->netdev, values);
	if (err)
		return err;
	/* mlx5's list changes with its PFC settings, and then names and values do not line up. */
	if (names->len != count || values->n_stats != count)
		return -EAGAIN;
	for (size_t i = 0; i < count; i++) {
		char name[ETH_GSTRING_LEN + 1] = "";

		memcpy(name, names->data + i * ETH_GSTRING_LEN, ETH_GSTRING_LEN);
		take(name, with_values ? values->data[i] : 0, context);
	}
	return 0;
}
