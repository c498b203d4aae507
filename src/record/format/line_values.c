#include "record/format/line_values.h"
#include "util/text.h"

bool line_exact(const json_t *value, uint64_t *number)
{
	const char *end;

	if (json_is_integer(value)) {
		*number = (uint64_t)json_integer_value(value);
		return json_integer_value(value) >= 0;
	}
	end = json_is_string(value) ? text_scan_u64(json_string_value(value), number) : NULL;
	return end && !*end;
}

int64_t line_number(const json_t *value, int64_t fallback)
{
	uint64_t number;

	return line_exact(value, &number) && number < LARGEST_NUMBER ? (int64_t)number : fallback;
}
