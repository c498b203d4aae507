/*
 * Three standards lay a transceiver's memory out differently, and encode the values alike: 16 bits,
 * big-endian, in 1/256 of a degree or in 0.1 microwatts. Their alarm flags clear when they are
 * read, which would hide them from other tools. So we compare with the thresholds ourselves.
 */
#include "source/linux/optics.h"
#include "util/text.h"

#define MAIN 0x50
#define SFP_DIAGNOSTICS 0x51

/* Below -30 dBm a lane is not lit. On a link that is up, such a lane is not in use. */
#define DARK_MW 0.001

enum standard { SFF_8472, SFF_8636, CMIS };

struct monitor {
	struct optic_place values, limits;
};

static const struct layout {
	uint8_t identifiers[3];
	uint8_t lanes;
	uint8_t vendor, part, serial; /* offsets in page 0 */
	struct optic_place options;   /* the byte that says which monitors it has */
	struct monitor celsius, rx, tx;
} layouts[] = {
	/* clang-format off */
	[SFF_8472] = { { 0x03 }, 1, 20, 40, 68, { MAIN, 0, 92 },
		       { { SFP_DIAGNOSTICS, 0, 96 }, { SFP_DIAGNOSTICS, 0, 0 } },
		       { { SFP_DIAGNOSTICS, 0, 104 }, { SFP_DIAGNOSTICS, 0, 32 } },
		       { { SFP_DIAGNOSTICS, 0, 102 }, { SFP_DIAGNOSTICS, 0, 24 } } },
	[SFF_8636] = { { 0x0d, 0x11 }, 4, 148, 168, 196, { MAIN, 0, 147 },
		       { { MAIN, 0, 22 }, { MAIN, 3, 128 } },
		       { { MAIN, 0, 34 }, { MAIN, 3, 176 } },
		       { { MAIN, 0, 50 }, { MAIN, 3, 192 } } },
	[CMIS] = { { 0x18, 0x19, 0x1e }, 8, 129, 148, 166, { MAIN, 1, 160 },
		   { { MAIN, 0, 14 }, { MAIN, 2, 128 } },
		   { { MAIN, 0x11, 186 }, { MAIN, 2, 192 } },
		   { { MAIN, 0x11, 154 }, { MAIN, 2, 176 } } },
	/* clang-format on */
};

/* After its first error it reads nothing more, and gives zeros. */
struct reader {
	optic_read_fn *read;
	void *context;
	int err;
};

static void fetch(struct reader *reader, struct optic_place place, uint8_t *bytes, size_t length)
{
	if (!reader->err)
		reader->err = reader->read(reader->context, place, bytes, length);
	if (reader->err)
		memset(bytes, 0, length);
}

static void fetch_text(struct reader *reader, uint8_t offset, char text[17])
{
	size_t length = 16;

	fetch(reader, (struct optic_place){ MAIN, 0, offset }, (uint8_t *)text, length);
	while (length && (text[length - 1] == ' ' || !text[length - 1]))
		length--;
	text[length] = '\0';
	text_clean(text);
}

static double value_at(const uint8_t *bytes, size_t index, bool is_celsius)
{
	unsigned int raw = bytes[2 * index] << 8 | bytes[2 * index + 1];

	return is_celsius ? (int16_t)raw / 256.0 : raw / 1e4;
}

/* lanes is 0 for the temperature. */
static void fetch_measure(struct reader *reader, const struct monitor *monitor, size_t lanes,
			  bool has_limits, struct optic_measure *measure)
{
	uint8_t bytes[2 * OPTIC_MOST_LANES];
	struct optic_limits limits;

	measure->count = MAX(lanes, 1);
	measure->limits = (struct optic_limits){ UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN };
	fetch(reader, monitor->values, bytes, 2 * measure->count);
	for (size_t i = 0; i < measure->count; i++)
		measure->values[i] = value_at(bytes, i, !lanes);
	if (!has_limits)
		return;
	fetch(reader, monitor->limits, bytes, 8);
	limits = (struct optic_limits){ value_at(bytes, 0, !lanes), value_at(bytes, 1, !lanes),
					value_at(bytes, 2, !lanes), value_at(bytes, 3, !lanes) };
	/* Some modules leave them empty, or fill them with nonsense. */
	if (limits.low_alarm <= limits.low_warning && limits.low_warning < limits.high_warning &&
	    limits.high_warning <= limits.high_alarm)
		measure->limits = limits;
}

static void fetch_monitors(struct reader *reader, enum standard standard, uint8_t status,
			   struct optic *optic)
{
	const struct layout *layout = &layouts[standard];
	bool is_flat = standard != SFF_8472 && (status & (standard == CMIS ? 0x80 : 0x04));
	bool has_rx = true, has_tx = true;
	uint8_t options;

	/* A flat memory has no pages; in CMIS that is a copper cable, which measures nothing. */
	if (standard == CMIS && is_flat)
		return;
	fetch(reader, layout->options, &options, 1);
	/* An SFP must calibrate its values itself, and technologies from 10 on are copper. */
	if ((standard == SFF_8472 && (options & 0x60) != 0x60) ||
	    (standard == SFF_8636 && options >> 4 >= 10))
		return;
	if (standard == CMIS) {
		has_rx = options & 0x04;
		has_tx = options & 0x02;
	}
	fetch_measure(reader, &layout->celsius, 0, !is_flat, &optic->celsius);
	if (has_rx)
		fetch_measure(reader, &layout->rx, layout->lanes, !is_flat, &optic->rx);
	if (has_tx)
		fetch_measure(reader, &layout->tx, layout->lanes, !is_flat, &optic->tx);
	/* A module without a sensor gives 0. */
	if (optic->celsius.values[0] == 0)
		optic->celsius.count = 0;
}

int optic_read(struct optic *optic, optic_read_fn *read, void *context)
{
	struct reader reader = { read, context };
	uint8_t head[3];

	*optic = (struct optic){ .vendor = "" };
	fetch(&reader, (struct optic_place){ MAIN }, head, sizeof(head));
	for (enum standard standard = 0; *head && standard < ARRAY_SIZE(layouts); standard++) {
		const struct layout *layout = &layouts[standard];

		if (!memchr(layout->identifiers, *head, sizeof(layout->identifiers)))
			continue;
		fetch_text(&reader, layout->vendor, optic->vendor);
		fetch_text(&reader, layout->part, optic->part);
		fetch_text(&reader, layout->serial, optic->serial);
		fetch_monitors(&reader, standard, head[2], optic);
		if (reader.err)
			optic->celsius.count = optic->rx.count = optic->tx.count = 0;
		return reader.err;
	}
	return reader.err ? reader.err : -EMEDIUMTYPE;
}

static struct number_text dbm(double mw)
{
	return units_fixed(10 * log10(mw), 1);
}

static size_t count_lit(const struct optic_measure *measure)
{
	size_t count = 0;

	for (size_t lane = 0; lane < measure->count; lane++)
		count += measure->values[lane] >= DARK_MW;
	return count;
}

void optic_put_dbm(const struct optic_measure *measure, bool has_link, struct buffer *out)
{
	/* A link needs light, so these are the zeros of an optic that does not measure it. */
	if (has_link && !count_lit(measure))
		return;
	for (size_t i = 0; i < measure->count; i++)
		buffer_printf(out, "%s%s", i ? "," : "",
			      measure->values[i] < DARK_MW ? "dark" : dbm(measure->values[i]).text);
}

struct excess {
	enum optic_level level;
	const char *verb; /* NULL for the temperature */
	size_t lane;
	double value, limit;
};

static void find_excess(const struct optic_measure *measure, const char *verb, struct excess *worst)
{
	const struct optic_limits *limits = &measure->limits;

	for (size_t lane = 0; lane < measure->count; lane++) {
		double value = measure->values[lane];
		struct excess own = { OPTIC_SOUND, verb, lane, value };

		if (value < limits->low_alarm || value > limits->high_alarm) {
			own.level = OPTIC_ALARM;
			own.limit = CLAMP(value, limits->low_alarm, limits->high_alarm);
		} else if (value < limits->low_warning || value > limits->high_warning) {
			own.level = OPTIC_WARNING;
			own.limit = CLAMP(value, limits->low_warning, limits->high_warning);
		}
		if (own.level > worst->level && (!verb || value >= DARK_MW))
			*worst = own;
	}
}

/* Many optics have fewer lanes than their memory has room for. Those that they have send light. */
static enum optic_level judge_darkness(const struct optic *optic, struct buffer *out)
{
	size_t dark = 0;

	for (size_t lane = 0; lane < MIN(optic->rx.count, optic->tx.count); lane++)
		dark += optic->rx.values[lane] < DARK_MW && optic->tx.values[lane] >= DARK_MW;
	if (optic->rx.count && !count_lit(&optic->rx))
		buffer_printf(out, "it receives no light");
	else if (dark)
		buffer_printf(out, "%zu of its %zu lanes receive no light", dark,
			      count_lit(&optic->tx));
	else
		return OPTIC_SOUND;
	return OPTIC_WARNING;
}

enum optic_level optic_judge(const struct optic *optic, bool has_link, struct buffer *out)
{
	struct excess worst = { OPTIC_SOUND };

	find_excess(&optic->rx, "receives", &worst);
	find_excess(&optic->tx, "sends", &worst);
	find_excess(&optic->celsius, NULL, &worst);
	if (worst.verb)
		buffer_printf(out, "lane %zu %s %s dBm, beyond its %s limit of %s", worst.lane + 1,
			      worst.verb, dbm(worst.value).text,
			      worst.level == OPTIC_ALARM ? "alarm" : "warning",
			      worst.limit > 0 ? dbm(worst.limit).text : "no light");
	else if (worst.level)
		buffer_printf(out, "it is at %s C, beyond its %s limit of %s",
			      units_trimmed(worst.value, 1).text,
			      worst.level == OPTIC_ALARM ? "alarm" : "warning",
			      units_trimmed(worst.limit, 1).text);
	return worst.level || has_link ? worst.level : judge_darkness(optic, out);
}
