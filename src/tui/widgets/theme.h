/* Colours and glyphs by role. Every glyph has an ASCII twin, and colour never speaks alone. */
#pragma once

#include "data/finding.h"
#include "tui/settings.h"

enum style {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_DIM,
	STYLE_TITLE,
	STYLE_SELECTED,
	STYLE_KEY,
	STYLE_TX,
	STYLE_RX,
	STYLE_TX_PEAK,
	STYLE_RX_PEAK,
	STYLE_GOOD,
	STYLE_WARNING,
	STYLE_FAULT,
	STYLE_COUNT
};

enum glyph {
	GLYPH_TX,
	GLYPH_RX,
	GLYPH_BAR,
	GLYPH_HALF_BAR,
	GLYPH_TRACK,
	GLYPH_OVER,
	GLYPH_RULE,
	GLYPH_AXIS,
	GLYPH_TICK,
	GLYPH_ORIGIN,
	GLYPH_GAP,
	GLYPH_MORE,
	GLYPH_DOT,
	GLYPH_SORT_DOWN,
	GLYPH_SORT_UP,
	GLYPH_PLACE,
	GLYPH_COUNT
};

struct theme {
	unsigned long attributes[STYLE_COUNT]; /* curses' own */
	bool ascii, color;
};

/* After curses has started. */
void theme_init(struct theme *theme, bool ascii, bool color);
void theme_choose(struct theme *theme, enum theme_id id);
const char *theme_glyph(const struct theme *theme, enum glyph glyph);

/* A block as high as a share, which stays clear of the row above. */
const char *theme_level(const struct theme *theme, double share);

static inline enum style theme_direction_style(bool received)
{
	return received ? STYLE_RX : STYLE_TX;
}

enum style theme_severity_style(enum severity severity);
const char *theme_severity_mark(enum severity severity);
