#include "source/gpus/nvlinks.h"
#include "source/gpus/nvml.h"
#include "util/clock.h"

/* Where the library does not count them. */
#define USUAL_LINKS 18

#define FIRST_PAUSE_NS NS_PER_S
#define LONGEST_PAUSE_NS (60 * NS_PER_S)

/* A figure is the sum of its rows of the first generation that the GPU answers. */
static const struct row {
	enum link_figure figure;
	enum nv_field_id id;
	unsigned int generation, scale;
} rows[] = {
	{ LINK_STATE, NV_FIELD_STATE, 0, 1 },
	{ LINK_MBPS, NV_FIELD_SPEED, 0, 8 },
	{ LINK_MBPS, NV_FIELD_COMMON_SPEED, 1, 8 },
	{ LINK_TX_BYTES, NV_FIELD_TX_KIB, 0, 1024 },
	{ LINK_TX_BYTES, NV_FIELD_TX_BYTES, 1, 1 },
	{ LINK_RX_BYTES, NV_FIELD_RX_KIB, 0, 1024 },
	{ LINK_RX_BYTES, NV_FIELD_RX_BYTES, 1, 1 },
	{ LINK_DAMAGES, NV_FIELD_CRC_ERRORS, 0, 1 },
	{ LINK_DAMAGES, NV_FIELD_RX_ERRORS, 1, 1 },
	{ LINK_DAMAGES, NV_FIELD_SYMBOL_ERRORS, 1, 1 },
	{ LINK_REPLAYS, NV_FIELD_REPLAYS, 0, 1 },
	{ LINK_RECOVERIES, NV_FIELD_RECOVERIES, 0, 1 },
	{ LINK_RECOVERIES, NV_FIELD_GOOD_RECOVERIES, 1, 1 },
	{ LINK_RECOVERIES, NV_FIELD_FAILED_RECOVERIES, 1, 1 },
};

#define ALL_ROWS ((UINT64_C(1) << ARRAY_SIZE(rows)) - 1)
#define STATE_ROW 1

/* By link, and then by row. */
struct answers {
	uint64_t of[GPU_MOST_LINKS][ARRAY_SIZE(rows)];
	uint64_t failed; /* the rows that the GPU may have, and gave an error for */
};

static bool is_failure(int status)
{
	return status && status != NV_NOT_SUPPORTED && status != NV_INVALID_ARGUMENT &&
	       !nv_is_refusal(status);
}

static int ask(void *gpu, uint64_t links, uint64_t asked, struct answers *answers)
{
	struct nv_field fields[GPU_MOST_LINKS * ARRAY_SIZE(rows)];
	uint64_t *places[ARRAY_SIZE(fields)];
	uint8_t row_of[ARRAY_SIZE(fields)];
	int count = 0, status;

	memset(answers, 0xff, sizeof(*answers));
	answers->failed = 0;
	for (uint32_t link = 0; link < GPU_MOST_LINKS; link++) {
		for (size_t row = 0; (links >> link & 1) && row < ARRAY_SIZE(rows); row++) {
			if (!(asked >> row & 1))
				continue;
			fields[count] =
				(struct nv_field){ rows[row].id,
						   rows[row].id == NV_FIELD_COMMON_SPEED ? 0 : link,
						   .status = NV_NOT_SUPPORTED };
			row_of[count] = (uint8_t)row;
			places[count++] = &answers->of[link][row];
		}
	}
	status = nvml_ask_fields(gpu, fields, count);
	for (int i = 0; !status && i < count; i++) {
		*places[i] = nvml_field_value(&fields[i]);
		answers->failed |= (uint64_t)is_failure(fields[i].status) << row_of[i];
	}
	return status == NV_NOT_SUPPORTED ? 0 : status;
}

/* An older library has a call for it, which knows no sleep. */
static uint64_t ask_state(void *gpu, uint32_t link)
{
	int is_up;

	return nvml.link_state && !nvml.link_state(gpu, link, &is_up) ? is_up != 0 : GPU_NO_VALUE;
}

/* The rows of the figures that have none yet. A figure keeps its rows, or its sum would leap. */
static uint64_t open_rows(uint64_t asked)
{
	uint64_t open = ALL_ROWS;

	array_each (row, rows)
		array_each (other, rows)
			if (other->figure == row->figure && (asked >> (other - rows) & 1))
				open &= ~(UINT64_C(1) << (row - rows));
	return open;
}

static uint64_t choose_rows(const struct answers *answers)
{
	const struct row *chosen[LINK_FIGURE_COUNT] = { NULL };
	uint64_t answered = 0, asked;

	array_each (row, rows) {
		array_each (link, answers->of)
			answered |= (uint64_t)((*link)[row - rows] != GPU_NO_VALUE) << (row - rows);
		if (!chosen[row->figure] && (answered >> (row - rows) & 1))
			chosen[row->figure] = row;
	}
	/* Without it the older call would be used, to which a sleeping link is down. */
	asked = answers->failed & STATE_ROW;
	/* A term that failed is kept, so that the sum is unknown and not too small. */
	array_each (row, rows)
		if (chosen[row->figure] && chosen[row->figure]->generation == row->generation)
			asked |= (answered | answers->failed) & UINT64_C(1) << (row - rows);
	return asked;
}

/* What fails now may answer later, as when the fabric manager has trained the links. */
static int probe(struct nvlinks *links, void *gpu, struct gpu_values *values)
{
	struct nv_field field = { NV_FIELD_LINK_COUNT, .status = NV_NOT_SUPPORTED };
	uint64_t count = nvml_ask_fields(gpu, &field, 1) ? GPU_NO_VALUE : nvml_field_value(&field);
	uint32_t most = (uint32_t)MIN(count == GPU_NO_VALUE ? USUAL_LINKS : count, GPU_MOST_LINKS);
	struct answers answers;
	int remote, status = ask(gpu, (UINT64_C(1) << most) - 1, open_rows(links->asked), &answers);

	if (status)
		return status;
	if (!links->probe_ns)
		values->flags &= ~GPU_HAS_SWITCH;
	links->asked |= choose_rows(&answers);
	links->pause_ns = CLAMP(2 * links->pause_ns, FIRST_PAUSE_NS, LONGEST_PAUSE_NS);
	links->probe_ns = clock_now_ns() + links->pause_ns;
	for (uint32_t link = 0; link < most; link++) {
		if (count == GPU_NO_VALUE && !(values->links >> link & 1) &&
		    answers.of[link][0] == GPU_NO_VALUE && ask_state(gpu, link) == GPU_NO_VALUE)
			continue;
		values->links |= UINT64_C(1) << link;
		if (!(values->flags & GPU_HAS_SWITCH) && nvml.link_remote &&
		    !nvml.link_remote(gpu, link, &remote) && remote == NV_REMOTE_SWITCH)
			values->flags |= GPU_HAS_SWITCH;
	}
	return 0;
}

static void sum_rows(uint64_t asked, const uint64_t *answers, uint64_t *figures)
{
	bool has_begun[LINK_FIGURE_COUNT] = { false };

	array_each (row, rows) {
		uint64_t value = answers[row - rows], *sum = &figures[row->figure];

		if (!(asked >> (row - rows) & 1))
			continue;
		*sum = has_begun[row->figure] ? *sum : 0;
		*sum = *sum == GPU_NO_VALUE || value == GPU_NO_VALUE ? GPU_NO_VALUE
								     : *sum + value * row->scale;
		has_begun[row->figure] = true;
	}
}

int nvlinks_read(struct nvlinks *links, void *gpu, struct gpu_values *values)
{
	int status = clock_now_ns() < links->probe_ns ? 0 : probe(links, gpu, values);
	struct answers answers;

	if (!status)
		status = ask(gpu, values->links, links->asked, &answers);
	values->link_time_ns = clock_now_ns();
	for (uint32_t link = 0; !status && link < GPU_MOST_LINKS; link++) {
		uint64_t *figures = values->of_link[link];

		if (!(values->links >> link & 1))
			continue;
		sum_rows(links->asked, answers.of[link], figures);
		if (!(links->asked & STATE_ROW))
			figures[LINK_STATE] = ask_state(gpu, link);
		if (figures[LINK_STATE] == LINK_DOWN || !figures[LINK_MBPS])
			figures[LINK_MBPS] = GPU_NO_VALUE;
	}
	return status;
}
