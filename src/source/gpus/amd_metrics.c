#include "source/gpus/amd_metrics.h"

#include <string.h>

#define HEADER_BYTES 4
#define SELF_DESCRIBING_REVISION 9

/* Each one's width in the fixed layouts, and its id in the one that describes itself. */
static const struct {
	unsigned int bytes, id;
} fields[AMD_FIELD_COUNT] = {
	[AMD_CELSIUS] = { 2, 0 },
	[AMD_WATTS] = { 2, 3 },
	[AMD_BUSY_PERCENT] = { 2, 4 },
	[AMD_CLOCK_MHZ] = { 2, 33 },
	[AMD_XGMI_LANES] = { 2, 18 },
	[AMD_XGMI_GBPS] = { 2, 19 },
	[AMD_TIME] = { 8, 32 },
	[AMD_CYCLES] = { 4, 9 },
	[AMD_PROCHOT_CYCLES] = { 4, 10 },
	[AMD_POWER_CYCLES] = { 4, 11 },
	[AMD_SOCKET_HEAT_CYCLES] = { 4, 12 },
	[AMD_REGULATOR_HEAT_CYCLES] = { 4, 13 },
	[AMD_MEMORY_HEAT_CYCLES] = { 4, 14 },
	[AMD_XGMI_READ_KB] = { 8, 29 },
	[AMD_XGMI_WRITTEN_KB] = { 8, 30 },
	[AMD_XGMI_STATUS] = { 2, 31 },
	[AMD_PCIE_LANES] = { 2, 16 },
	[AMD_PCIE_SPEED] = { 2, 17 },
};

/* The revisions of format 1. An offset of 0 means that it lacks the field. */
static const struct layout {
	unsigned int revision, size; /* the size is 0 where it differs from kernel to kernel */
	unsigned int offsets[AMD_FIELD_COUNT];
} layouts[] = {
	{ 3, 120, { 6, 22, 16, 54, 0, 0, 96, [AMD_PCIE_LANES] = 74, 76 } },
	{ 4,
	  288,
	  { 4, 10, 12, 240, 52, 54, 232, [AMD_XGMI_READ_KB] = 104, 168, [AMD_PCIE_LANES] = 48,
	    50 } },
	{ 5,
	  360,
	  { 4, 10, 12, 312, 116, 118, 304, [AMD_XGMI_READ_KB] = 176, 240, [AMD_PCIE_LANES] = 112,
	    114 } },
	{ 6,
	  0,
	  { 4, 10, 12, 264, 64, 66, 256, 32, 36, 40, 44, 48, 52, 128, 192, [AMD_PCIE_LANES] = 60,
	    62 } },
	{ 7, 0, { 4, 10, 12, 296, 72, 74, 288, 40, 44, 48, 52, 56, 60, 136, 200, 264, 68, 70 } },
	{ 8, 0, { 4, 10, 12, 296, 72, 74, 288, 40, 44, 48, 52, 56, 60, 136, 200, 264, 68, 70 } },
};

static uint64_t number_at(const unsigned char *bytes, size_t width)
{
	uint64_t value = 0;

	while (width--)
		value = value << 8 | bytes[width];
	return value;
}

/* All ones mean unknown; and nothing that we read can be negative. */
static void take(uint64_t *to, const unsigned char *bytes, size_t width, size_t count,
		 bool is_signed)
{
	uint64_t top = UINT64_MAX >> (64 - 8 * width);

	for (size_t i = 0; i < MIN(count, AMD_MOST_LINKS); i++) {
		uint64_t value = number_at(bytes + i * width, width);

		to[i] = value == top || (is_signed && value > top / 2) ? AMD_NO_VALUE : value;
	}
}

static bool parse_fixed(struct amd_metrics *metrics, const struct layout *layout,
			const unsigned char *bytes, size_t size)
{
	for (enum amd_field i = 0; i < AMD_FIELD_COUNT; i++) {
		size_t count = i >= AMD_XGMI_READ_KB && i <= AMD_XGMI_STATUS ? AMD_MOST_LINKS : 1;

		if (!layout->offsets[i])
			continue;
		if (layout->offsets[i] + count * fields[i].bytes > size)
			return false;
		take(metrics->of[i], bytes + layout->offsets[i], fields[i].bytes, count, false);
	}
	return !layout->size || layout->size == size;
}

/* A count; and then for each entry a tag with its count, its id and its type, and its values. */
static bool parse_entries(struct amd_metrics *metrics, const unsigned char *bytes, size_t size)
{
	size_t at = HEADER_BYTES + 4, counts[AMD_FIELD_COUNT] = { 0 };

	for (uint64_t left = at <= size ? number_at(bytes + HEADER_BYTES, 4) : 0; left; left--) {
		uint64_t tag = at + 8 <= size ? number_at(bytes + at, 8) : UINT64_MAX;
		size_t count = tag & 1023, type = tag >> 20 & 15, width = (size_t)1 << type / 2;

		at += 8;
		if (width > 8 || at + count * width > size)
			return false;
		for (enum amd_field i = 0; i < AMD_FIELD_COUNT; i++) {
			if (fields[i].id != (tag >> 10 & 1023))
				continue;
			take(metrics->of[i], bytes + at, width, count, type & 1);
			counts[i] = count;
		}
		at += count * width;
	}
	/* SMU 15 has one sum for all links under these ids, and it is no count of bytes. */
	for (enum amd_field i = AMD_XGMI_READ_KB; i <= AMD_XGMI_WRITTEN_KB; i++)
		if (counts[AMD_XGMI_STATUS] ? counts[i] != counts[AMD_XGMI_STATUS] : counts[i] == 1)
			memset(metrics->of[i], 0xff, sizeof(metrics->of[i]));
	return at == size;
}

int amd_metrics_parse(struct amd_metrics *metrics, const unsigned char *bytes, size_t length,
		      struct error *why)
{
	size_t size = length >= HEADER_BYTES ? number_at(bytes, 2) : 0;
	const struct layout *layout = NULL;

	memset(metrics, 0xff, sizeof(*metrics));
	if (size < HEADER_BYTES || size > length)
		return error_set(why, -EPROTO, "Its gpu_metrics is cut short");
	array_each (known, layouts)
		layout = known->revision == bytes[3] ? known : layout;
	if (bytes[2] != 1 || (!layout && bytes[3] != SELF_DESCRIBING_REVISION))
		return error_set(why, -EPROTO,
				 "Its gpu_metrics has revision %u.%u, and rdmatop reads 1.3 to 1.9",
				 bytes[2], bytes[3]);
	if (layout ? parse_fixed(metrics, layout, bytes, size)
		   : parse_entries(metrics, bytes, size))
		return 0;
	memset(metrics, 0xff, sizeof(*metrics));
	return error_set(why, -EPROTO, "Its gpu_metrics does not fit revision %u.%u", bytes[2],
			 bytes[3]);
}
