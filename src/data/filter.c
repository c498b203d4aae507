#include "data/filter.h"
#include "util/buffer.h"
#include "util/ranges.h"
#include "util/text.h"

#include <fnmatch.h>

#define MOST_LISTED 32

static void free_item(struct filter_item *item)
{
	free(item->text);
	strings_free(&item->patterns);
}

/* Cut "/1" or ":1" off the end of a pattern. Returns that number, or -1. */
static int64_t take_port(char *pattern)
{
	char *mark = strrchr(pattern, strchr(pattern, '/') ? '/' : ':');
	uint64_t port = 0;
	const char *end = mark ? text_scan_u64(mark + 1, &port) : NULL;

	if (!end || *end || port > UINT32_MAX)
		return -1;
	*mark = '\0';
	return (int64_t)port;
}

static int by_text(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static int add_item(struct filter *filter, const char *text, size_t length, bool exclude,
		    struct error *error)
{
	struct filter_item item = { .text = strndup(text, length), .exclude = exclude };
	char *pattern = strndup(text, length);
	int err = -ENOMEM;

	if (!item.text || !pattern)
		goto out;
	item.port = take_port(pattern);
	if (!*pattern || strchr(pattern, '/'))
		err = error_set(error, -EINVAL,
				"'%s' is no device: write mlx5_0, mlx5_0/1, a glob or a netdev",
				item.text);
	else
		err = ranges_expand(pattern, BRACKETS_MAY_BE_GLOBS, &item.patterns, error);
	item.is_literal = item.patterns.count > 0;
	vec_each (each, &item.patterns)
		item.is_literal &= !strpbrk(*each, "*?[\\");
	vec_sort(&item.patterns, by_text);
	if (!err)
		err = vec_push(&filter->items, item);
out:
	free(pattern);
	if (err)
		free_item(&item);
	if (err == -ENOMEM)
		return error_system(error, err, "cannot keep the device list");
	return err ? -EINVAL : 0;
}

int filter_add(struct filter *filter, const char *list, bool exclude, struct error *error)
{
	for (;; list++) {
		size_t length, trimmed;
		int err;

		list += strspn(list, " ");
		trimmed = length = ranges_item_length(list, ",");
		while (trimmed && list[trimmed - 1] == ' ')
			trimmed--;
		err = add_item(filter, list, trimmed, exclude, error);
		list += length;
		if (err || !*list)
			return err;
	}
}

int filter_copy(struct filter *to, const struct filter *from)
{
	vec_each (item, &from->items)
		if (add_item(to, item->text, strlen(item->text), item->exclude, NULL))
			return -ENOMEM;
	return 0;
}

void filter_free(struct filter *filter)
{
	strings_free(&filter->hosts);
	vec_each (item, &filter->items)
		free_item(item);
	vec_free(&filter->items);
}

static bool names(const struct filter_item *item, const char *name)
{
	if (item->is_literal)
		return bsearch(&name, item->patterns.items, item->patterns.count, sizeof(name),
			       by_text);
	vec_each (pattern, &item->patterns)
		if (!strcmp(*pattern, name) || !fnmatch(*pattern, name, 0))
			return true;
	return false;
}

static bool matches(const struct filter_item *item, const char *device, uint32_t port,
		    const strings *netdevs)
{
	/* A device's own name may end in a colon and a number. */
	if (!strcmp(item->text, device))
		return true;
	if (item->port >= 0 && item->port != port)
		return false;
	if (netdevs)
		vec_each (netdev, netdevs)
			if (names(item, *netdev))
				return true;
	return names(item, device);
}

bool filter_admits(struct filter *filter, const char *device, uint32_t port, const strings *netdevs)
{
	bool selective = false, included = false, excluded = false;

	vec_each (item, &filter->items) {
		bool match = matches(item, device, port, netdevs);

		item->matched |= match;
		selective |= !item->exclude;
		included |= match && !item->exclude;
		excluded |= match && item->exclude;
	}
	return (included || !selective) && !excluded;
}

int filter_check(const struct filter *filter, size_t admitted, const strings *existing,
		 struct error *error)
{
	const char *unmatched = NULL;
	struct buffer list = { 0 };

	vec_each (item, &filter->items)
		if (!unmatched && !item->exclude && !item->matched)
			unmatched = item->text;
	if (!unmatched && admitted)
		return 0;
	for (size_t i = 0; i < MIN(existing->count, MOST_LISTED); i++)
		buffer_printf(&list, "%s%s", i ? ", " : "", existing->items[i]);
	if (existing->count > MOST_LISTED)
		buffer_printf(&list, " and %zu more", existing->count - MOST_LISTED);
	if (unmatched)
		error_set(error, 0, "no port matches '%.200s'; the devices are: %s", unmatched,
			  buffer_string(&list));
	else
		error_set(error, 0, "every port is excluded; the devices are: %s",
			  buffer_string(&list));
	buffer_free(&list);
	return -ENODEV;
}

static bool has_word(const struct filter *filter, const char *word, size_t length)
{
	vec_each (item, &filter->hosts)
		if (strlen(*item) == length && !strncmp(*item, word, length))
			return true;
	return false;
}

/* A list is split at blanks, so a switch called "core B" is meant if both of its words are items.
 */
static bool has_every_word(const struct filter *filter, const char *name, const char *item)
{
	bool has_item = !item;

	for (size_t length; *(name += strspn(name, " ")); name += length) {
		length = strcspn(name, " ");
		if (!has_word(filter, name, length))
			return false;
		has_item = has_item || (strlen(item) == length && !strncmp(item, name, length));
	}
	return has_item;
}

static bool is_short_for(const char *item, const char *name)
{
	size_t length = strlen(item);

	return !strncmp(item, name, length) && (!name[length] || name[length] == '.');
}

bool filter_names_host(const struct filter *filter, const char *item, const char *name)
{
	return is_short_for(item, name) ||
	       (strchr(name, ' ') && has_every_word(filter, name, item));
}

bool filter_admits_host(const struct filter *filter, const char *name)
{
	vec_each (item, &filter->hosts)
		if (is_short_for(*item, name))
			return true;
	return !filter->hosts.count || (strchr(name, ' ') && has_every_word(filter, name, NULL));
}
