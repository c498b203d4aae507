#include "output/columns/column.h"
#include "util/text.h"

#include <stdio.h>

struct number_text column_title_in(const struct column *column, const char *unit)
{
	struct number_text title;

	if (column->get_counter) {
		snprintf(title.text, sizeof(title.text), "%.*s%s", MIN(column->argument, 40),
			 strchr(column->name, ':') + 1, column->unit == UNIT_COUNT ? "/s" : "");
		text_clean(title.text);
	} else if (column->title) {
		snprintf(title.text, sizeof(title.text), column->title, unit);
	} else {
		text_copy(title.text, sizeof(title.text), column->name);
		for (char *at = title.text; *at; at++)
			*at = (char)(*at >= 'a' && *at <= 'z' ? *at - 'a' + 'A' : *at);
	}
	return title;
}

struct cell cell_text(const char *text)
{
	return (struct cell){ .kind = text ? CELL_TEXT : CELL_UNKNOWN, .text = text };
}

struct cell cell_ranked(const char *text, int rank)
{
	return (struct cell){ .kind = CELL_TEXT, .has_rank = true, .text = text, .number = rank };
}

struct cell cell_number(double number)
{
	return (struct cell){ .kind = fabs(number) < 1e30 ? CELL_NUMBER : CELL_UNKNOWN,
			      .number = number };
}

struct cell cell_integer(wide_count integer)
{
	return (struct cell){ .kind = CELL_INTEGER, .number = (double)integer, .integer = integer };
}

struct cell cell_whole(double number)
{
	return number < 1e19 ? cell_integer((uint64_t)number) : cell_text(NULL);
}

struct cell cell_optional(int64_t integer)
{
	return integer < 0 ? cell_text(NULL) : cell_integer((uint64_t)integer);
}

struct cell cell_bool(bool value)
{
	return (struct cell){ .kind = CELL_BOOL, .number = value };
}

struct cell cell_time(enum cell_kind kind, int64_t wall_ns)
{
	return (struct cell){ .kind = kind,
			      .number = (double)wall_ns,
			      .integer = (uint64_t)wall_ns };
}

const char *cell_spell(const struct cell *cell, struct number_text *room)
{
	if (cell->kind == CELL_UNKNOWN || cell->kind == CELL_TEXT)
		return cell->text;
	if (cell->kind == CELL_BOOL)
		return cell->number != 0 ? "true" : "false";
	if (cell_is_time(cell))
		*room = units_timestamp((int64_t)cell->integer, cell->kind == CELL_INSTANT);
	else if (cell->kind == CELL_INTEGER)
		*room = units_integer(cell->integer);
	else
		*room = units_precise(cell->number);
	return room->text;
}

static void append(struct number_text *number_text, char c)
{
	size_t length = strlen(number_text->text);

	if (length + 1 < sizeof(number_text->text)) {
		number_text->text[length] = c;
		number_text->text[length + 1] = '\0';
	}
}

static struct number_text whole_percent(double share)
{
	return units_percent(share < 0.01 ? share : round(share * 100) / 100);
}

static struct number_text whole_number(double number)
{
	return units_fixed(number, 0);
}

const char *cell_show(const struct cell *cell, enum unit unit, struct number_text *room)
{
	static struct number_text (*const spellings[])(double) = {
		[UNIT_GBPS] = units_rate,     [UNIT_COUNT] = units_count,
		[UNIT_BYTES] = units_bytes,   [UNIT_SECONDS] = units_duration,
		[UNIT_SHARE] = whole_percent, [UNIT_WHOLE] = whole_number,
	};

	if (cell->kind == CELL_UNKNOWN)
		return "-";
	if (cell->kind == CELL_TEXT || cell->kind == CELL_BOOL)
		return cell_spell(cell, room);
	if (cell_is_time(cell)) {
		*room = units_zoned_time((int64_t)cell->integer);
	} else if (unit == UNIT_LINK) {
		*room = units_trimmed(cell->number, 1);
		append(room, 'G');
	} else if (spellings[unit]) {
		*room = spellings[unit](cell->number);
	} else {
		cell_spell(cell, room);
	}
	append(room, cell->footnote);
	return room->text;
}

int cell_compare(const struct cell *a, const struct cell *b)
{
	if (a->kind == CELL_UNKNOWN || b->kind == CELL_UNKNOWN)
		return COMPARE(a->kind == CELL_UNKNOWN, b->kind == CELL_UNKNOWN);
	if (!cell_is_ranked(a) && !cell_is_ranked(b))
		return text_compare_natural(a->text, b->text);
	return COMPARE(b->number, a->number);
}
