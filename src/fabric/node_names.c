#include "fabric/node_names.h"
#include "fabric/text_file.h"
#include "util/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#define BLANKS " \t\r"

static int by_guid(const void *left, const void *right)
{
	return COMPARE(((const struct mapped_name *)left)->guid,
		       ((const struct mapped_name *)right)->guid);
}

static bool parse_line(const char *line, struct mapped_name *entry)
{
	size_t length;
	char *name;

	entry->guid = strtoull(line, &name, 16);
	if (name == line || !*name || !strchr(BLANKS "\"", *name))
		return false;
	name += strspn(name, BLANKS);
	if (*name == '"') {
		length = strcspn(++name, "\"\r\n");
	} else {
		length = strcspn(name, "#\r\n");
		while (length && strchr(BLANKS, name[length - 1]))
			length--;
	}
	snprintf(entry->name.text, sizeof(entry->name.text), "%.*s",
		 (int)MIN(length, NODE_NAME_SIZE), name);
	text_clean(entry->name.text);
	return length;
}

int name_map_parse(name_map *map, const char *text, struct error *error)
{
	for (size_t number = 1; *text; number++) {
		const char *line = text + strspn(text, BLANKS);
		struct mapped_name entry;

		text += strcspn(text, "\n");
		text += *text != '\0';
		if (strchr("#\n", *line))
			continue;
		if (!parse_line(line, &entry))
			return error_set(error, -EINVAL,
					 "line %zu is not like: 0x0002c90300a1b2c3 \"leaf03\"",
					 number);
		vec_push(map, entry);
	}
	vec_sort(map, by_guid);
	return 0;
}

int name_map_read(name_map *map, const char *path, struct error *error)
{
	const char *file = path ? path : NODE_NAME_MAP;
	struct buffer text = { 0 };
	struct error why;
	int err = text_file_read(file, &text, error);

	if (!err && name_map_parse(map, buffer_string(&text), &why))
		err = error_set(error, -EINVAL, "%s: %s", file, why.text);
	buffer_free(&text);
	return err == -ENOENT && !path ? 0 : err;
}

struct node_name guid_text(uint64_t guid)
{
	struct node_name name;

	snprintf(name.text, sizeof(name.text), "0x%016" PRIx64, guid);
	return name;
}

struct node_name guid_with_colons(uint64_t guid)
{
	struct node_name name;

	snprintf(name.text, sizeof(name.text), "%04x:%04x:%04x:%04x", (uint16_t)(guid >> 48),
		 (uint16_t)(guid >> 32), (uint16_t)(guid >> 16), (uint16_t)guid);
	return name;
}

uint64_t guid_parse(const char *text)
{
	const char *prefixed = text ? text_after(text, "0x") : NULL;
	char digits[17] = "";
	size_t count = 0;

	for (text = prefixed ? prefixed : text; text && *text; text++) {
		if (*text == ':')
			continue;
		if (count == 16 || !isxdigit((unsigned char)*text))
			return 0;
		digits[count++] = *text;
	}
	return prefixed || count == 16 ? strtoull(digits, NULL, 16) : 0;
}

struct node_name node_name_with_guid(const char *text, uint64_t guid)
{
	struct node_name name;

	snprintf(name.text, sizeof(name.text), "%.76s-%016" PRIx64, text, guid);
	text_clean(name.text);
	return name;
}

/* MF0;leaf03:MQM9701/U1 is leaf03. In a chassis, MF0;core1:CS8500/L07/U1 is core1/L07. */
static bool shorten_managed(const char *description, struct node_name *name)
{
	const char *host = text_after(description, "MF0;"), *model, *place;
	size_t length;

	model = host ? strchr(host, ':') : NULL;
	if (!model || model == host)
		return false;
	place = model + strcspn(model, "/");
	length = strlen(place);
	if (length >= 3 && !strcmp(place + length - 3, "/U1"))
		length -= 3;
	snprintf(name->text, sizeof(name->text), "%.*s%.*s", (int)(model - host), host, (int)length,
		 place);
	return true;
}

struct node_name node_name_of(const name_map *map, uint64_t guid, const char *description)
{
	const struct mapped_name key = { guid }, *mapped = NULL;
	const char *maker = strstr(description, " Mellanox Technologies");
	struct node_name name;

	if (map && map->count)
		mapped = bsearch(&key, map->items, map->count, sizeof(key), by_guid);
	if (mapped)
		return mapped->name;
	if (!*description)
		return guid_text(guid);
	if (maker) {
		snprintf(name.text, sizeof(name.text), "%.*s", (int)strcspn(description, " "),
			 description);
		return node_name_with_guid(name.text, guid);
	}
	if (!shorten_managed(description, &name))
		snprintf(name.text, sizeof(name.text), "%s", description);
	text_clean(name.text);
	return name;
}
