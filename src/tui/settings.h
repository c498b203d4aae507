/* What the screen remembers from one run to the next, and how each setting is written. */
#pragma once

#include "output/columns/choice.h"

/* Each has one of a few words, and zero is its usual one. */
enum setting { SETTING_UNIT, SETTING_GRAPHS, SETTING_THEME, SETTING_GROUPS, SETTING_COUNT };

enum { SHOW_BITS, SHOW_BYTES };
enum { GRAPHS_AUTO, GRAPHS_RAILS, GRAPHS_PORT };
enum { GROUPS_NONE, GROUPS_JOB, GROUPS_SWITCH, GROUPS_PREFIX };
enum theme_id { THEME_DEFAULT, THEME_DARK, THEME_LIGHT, THEME_COLORBLIND, THEME_COUNT };

struct settings {
	int of[SETTING_COUNT];
	struct choice choices[TABLE_COUNT];
};

/* A key is a setting, or a table's columns or sort. */
#define SETTINGS_KEY_COUNT (SETTING_COUNT + 2 * TABLE_COUNT)

static inline int settings_columns_key(enum table_id table)
{
	return SETTING_COUNT + 2 * (int)table;
}

struct number_text settings_key_name(int key);

/* An empty value is the usual one. Returns 0, or -errno with nothing changed. */
int settings_parse(struct settings *settings, int key, const char *value, struct error *error);
void settings_put(const struct settings *settings, int key, struct buffer *out);

/* Go on to the setting's next word, and return that. */
const char *settings_step(struct settings *settings, enum setting setting);

void settings_free(struct settings *settings);
