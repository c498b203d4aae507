#include "output/columns/facts.h"

struct columns fact_columns[FACT_OWNER_COUNT];

static struct cell get_fact(const void *row, int fact)
{
	struct fact_value value = fact_get(
		fact, fact_table[fact].of == OF_HOST ? *(const struct sample *const *)row : row);

	if (value.text || isnan(value.number))
		return cell_text(value.text);
	if (fact_table[fact].type == TYPE_YES_NO)
		return cell_bool(value.number != 0);
	return value.number == floor(value.number) && value.number < 1e19
		       ? cell_integer((uint64_t)value.number)
		       : cell_number(value.number);
}

__attribute__((constructor)) static void make_columns(void)
{
	static struct column all[FACT_COUNT];
	struct column *next = all;

	for (enum fact_owner of = 0; of < FACT_OWNER_COUNT; of++) {
		fact_columns[of].items = next;
		each_fact (fact, of)
			*next++ = (struct column){ fact_table[fact].name,
						   fact_table[fact].title,
						   fact_table[fact].help,
						   fact_table[fact].type == TYPE_NUMBER ? UNIT_PLAIN
											: UNIT_TEXT,
						   get_fact,
						   fact,
						   FOR_PEOPLE };
		fact_columns[of].count = next - fact_columns[of].items;
	}
}
