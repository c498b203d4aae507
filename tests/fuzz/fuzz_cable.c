/* A plan, a name map, lldpcli's output or an optic's memory, given to the parser of each. */
#include "cable/cabling_plan.h"
#include "cable/lldp.h"
#include "fabric/text_file.h"
#include "fuzz.h"
#include "source/linux/optics.h"

static void try_plan(const char *text, const name_map *names)
{
	struct cabling_plan plan = { 0 };
	bool is_good = !cabling_plan_parse(&plan, text, names, NULL);

	vec_each (cable, &plan.cables) {
		array_each (end, cable->ends) {
			const struct cable_end *far =
				is_good ? cabling_plan_far_end(&plan, end) : NULL;

			require(fuzz_is_clean(end->node) &&
				(!end->port || fuzz_is_clean(end->port)));
			require(!far || cabling_plan_match(&plan, far, far) != MATCH_NO);
		}
	}
	cabling_plan_free(&plan);
}

static int read_optic(void *input, struct optic_place place, uint8_t *bytes, size_t length)
{
	const struct buffer *memory = input;

	for (size_t i = 0; i < length; i++)
		bytes[i] =
			(uint8_t)memory->bytes.items[(place.page * (size_t)128 + place.offset + i) %
						     memory->bytes.count];
	return 0;
}

static void try_optic(struct buffer *memory)
{
	struct buffer words = { 0 };
	struct optic optic;

	optic_read(&optic, read_optic, memory);
	optic_judge(&optic, memory->bytes.count % 2, &words);
	optic_put_dbm(&optic.rx, memory->bytes.count % 2, &words);
	require(fuzz_is_clean(optic.vendor) && fuzz_is_clean(optic.serial) &&
		!strstr(buffer_string(&words), "inf"));
	buffer_free(&words);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buffer text = { 0 };
	lldp_neighbors neighbors = { 0 };
	name_map names = { 0 };

	buffer_add(&text, (const char *)data, size);
	if (size)
		try_optic(&text);
	lldp_parse(buffer_string(&text), size, &neighbors);
	vec_each (neighbor, &neighbors)
		require(fuzz_is_clean(neighbor->name.text) && fuzz_is_clean(neighbor->port.text));
	if (!text_file_normalize(&text, NULL)) {
		name_map_parse(&names, buffer_string(&text), NULL);
		vec_each (entry, &names)
			require(fuzz_is_clean(entry->name.text));
		try_plan(buffer_string(&text), NULL);
	}
	vec_free(&names);
	vec_free(&neighbors);
	buffer_free(&text);
	return 0;
}
