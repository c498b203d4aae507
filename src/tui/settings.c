#include "tui/settings.h"

#include <stdio.h>

static const struct {
	const char *name, *words[THEME_COUNT + 1];
} defs[SETTING_COUNT] = {
	[SETTING_UNIT] = { "unit", { "bits", "bytes" } },
	[SETTING_GRAPHS] = { "graphs", { "auto", "rails", "port" } },
	[SETTING_THEME] = { "theme", { "default", "dark", "light", "colorblind" } },
	[SETTING_GROUPS] = { "groups", { "none", "job", "switch", "prefix" } },
};

static enum table_id table_of(int key)
{
	return (enum table_id)((key - SETTING_COUNT) / 2);
}

static bool is_sort(int key)
{
	return (key - SETTING_COUNT) % 2;
}

struct number_text settings_key_name(int key)
{
	struct number_text name;

	if (key < SETTING_COUNT)
		snprintf(name.text, sizeof(name.text), "%s", defs[key].name);
	else
		snprintf(name.text, sizeof(name.text), "%s.%s", tables[table_of(key)].name,
			 is_sort(key) ? "sort" : "columns");
	return name;
}

static int parse_word(struct settings *settings, enum setting setting, const char *value,
		      struct error *error)
{
	struct buffer words = { 0 };

	for (int i = 0; defs[setting].words[i]; i++) {
		if (!*value || !strcasecmp(value, defs[setting].words[i])) {
			settings->of[setting] = i;
			return 0;
		}
	}
	for (const char *const *word = defs[setting].words; *word; word++)
		buffer_printf(&words, " %s", *word);
	error_set(error, 0, "%s is one of:%s", defs[setting].name, buffer_string(&words));
	buffer_free(&words);
	return -EINVAL;
}

int settings_parse(struct settings *settings, int key, const char *value, struct error *error)
{
	if (key < SETTING_COUNT)
		return parse_word(settings, key, value, error);
	return (is_sort(key) ? choice_parse_sort : choice_parse_columns)(
		&settings->choices[table_of(key)], value, error);
}

void settings_put(const struct settings *settings, int key, struct buffer *out)
{
	if (key < SETTING_COUNT)
		buffer_text(out, defs[key].words[settings->of[key]]);
	else
		(is_sort(key) ? choice_put_sort
			      : choice_put_columns)(&settings->choices[table_of(key)], out);
}

const char *settings_step(struct settings *settings, enum setting setting)
{
	int *value = &settings->of[setting];

	*value = defs[setting].words[*value + 1] ? *value + 1 : 0;
	return defs[setting].words[*value];
}

void settings_free(struct settings *settings)
{
	array_each (choice, settings->choices)
		strings_free(&choice->columns);
}
