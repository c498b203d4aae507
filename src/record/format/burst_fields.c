#include "record/format/private.h"
#include "util/json_writer.h"

#define LARGEST 9e15

/* base64's, by level. */
static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/* clang-format off */
#define IN_US(member) { offsetof(struct bursts, member), 1e6 }
#define WHOLE(member) { offsetof(struct bursts, member), 1 }
#define DIRECTION(n) WHOLE(directions[n].bytes), IN_US(directions[n].busy_s), IN_US(directions[n].full_s), \
	WHOLE(directions[n].full_bytes), WHOLE(directions[n].swing_bytes), WHOLE(directions[n].peak_per_s)
/* clang-format on */

/* The floats that follow the shape. */
static const struct {
	size_t offset;
	double scale;
} numbers[] = { IN_US(covered_s), IN_US(period_s), WHOLE(bytes), DIRECTION(0), DIRECTION(1) };

void burst_fields_put(struct buffer *out, const struct bursts *bursts)
{
	char shape[BURSTS_MOST_SLOTS + 1] = "";

	if (!bursts) {
		json_put_raw(out, NULL, "null");
		return;
	}
	for (int slot = 0; slot < bursts->slots; slot++)
		shape[slot] = digits[bursts->shape[slot]];
	json_open(out, NULL, '[');
	json_put_text(out, NULL, shape);
	array_each (number, numbers) {
		float value;

		memcpy(&value, (const char *)bursts + number->offset, sizeof(value));
		json_put_signed(out, NULL, llround(fmin(value * number->scale, LARGEST)));
	}
	json_close(out, ']');
}

bool burst_fields_read(const struct json *fields, struct bursts *bursts)
{
	const char *shape = json_text(json_item(fields, 0));

	if (!shape || !*shape || strlen(shape) > BURSTS_MOST_SLOTS || shape[strspn(shape, digits)])
		return false;
	for (bursts->slots = 0; shape[bursts->slots]; bursts->slots++)
		bursts->shape[bursts->slots] =
			(uint8_t)(strchr(digits, shape[bursts->slots]) - digits);
	array_each (number, numbers) {
		const struct json *item = json_item(fields, 1 + (number - numbers));
		float value = (float)((double)json_int(item) / number->scale);

		if (!json_is(item, VALUE_INTEGER) || value < 0)
			return false;
		memcpy((char *)bursts + number->offset, &value, sizeof(value));
	}
	return bursts->covered_s > 0 && bursts->period_s > 0;
}
