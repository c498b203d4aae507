#include "remote/hostlist.h"
#include "core/buffer.h"
#include "core/frame.h"
#include "core/text.h"

#include <stdio.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define BLANKS " \t\r\n"
#define MOST_DIGITS 18

/* Names are checked against the list so far, so the work on repeats is bounded too. */
#define MOST_EXPANSIONS (64 * HOSTLIST_MOST_HOSTS)

struct expansion {
	strings *hosts;
	size_t made;
	struct error *error;
};

static int too_many(struct error *error)
{
	return error_set(error, -E2BIG, "that is more than the limit of %d hosts",
			 HOSTLIST_MOST_HOSTS);
}

static bool is_host(const char *name)
{
	const char *at = strrchr(name, '@'), *host = at ? at + 1 : name;

	/* A leading dash would make an option of it; a colon begins an IPv6 address. */
	return *name && *host && strchr(LETTERS ":", *name) && strchr(LETTERS ":", *host) &&
	       !name[strspn(name, LETTERS ".-:@")];
}

static int add_name(struct expansion *expansion, const char *name)
{
	strings *hosts = expansion->hosts;

	if (!is_host(name))
		return error_set(expansion->error, -EINVAL,
				 "'%s' is no host name: use letters, digits, dots, dashes and "
				 "underscores, after an optional user@",
				 name);
	if (++expansion->made > MOST_EXPANSIONS)
		return too_many(expansion->error);
	/* An MPI host file repeats a host on neighbouring lines. */
	for (size_t i = hosts->count; i-- > 0;)
		if (!strcmp(hosts->items[i], name))
			return 0;
	if (hosts->count == HOSTLIST_MOST_HOSTS)
		return too_many(expansion->error);
	return strings_add(hosts, name)
		       ? error_system(expansion->error, -ENOMEM, "cannot keep the hosts")
		       : 0;
}

/* Read "7" or "001-256". Returns what follows, or NULL. */
static const char *scan_range(const char *text, uint64_t *low, uint64_t *high, int *digits)
{
	const char *end = text_scan_u64(text, low);

	*high = *low;
	*digits = end ? (int)(end - text) : 0;
	if (end && *end == '-')
		end = text_scan_u64(end + 1, high);
	return end && (*end == ',' || *end == ']') && *low <= *high && *digits <= MOST_DIGITS
		       ? end
		       : NULL;
}

/* Add every name that starts with prefix and goes on as the length bytes of pattern do. */
/* NOLINTNEXTLINE(misc-no-recursion): each level lengthens the name, which is bounded. */
static int expand(struct expansion *expansion, const char *prefix, const char *pattern,
		  size_t length)
{
	const char *open = memchr(pattern, '[', length), *end = pattern + length;
	const char *close = open ? memchr(open, ']', end - open) : NULL;
	size_t plain = open ? (size_t)(open - pattern) : length;
	char name[HOST_NAME_SIZE + MOST_DIGITS + 4];
	int err = 0, used;

	if (strlen(prefix) + plain >= HOST_NAME_SIZE)
		return error_set(expansion->error, -EINVAL, "a host name is longer than %d bytes",
				 HOST_NAME_SIZE - 1);
	used = snprintf(name, sizeof(name), "%s%.*s", prefix, (int)plain, pattern);
	if (!open)
		return add_name(expansion, name);
	for (const char *at = open; !err && at != close;) {
		uint64_t low = 0, high;
		int digits;

		at = close ? scan_range(at + 1, &low, &high, &digits) : NULL;
		if (!at)
			return error_set(expansion->error, -EINVAL,
					 "'%.*s' has a bad range: write it as gpu[001-016,020]",
					 (int)MIN(length, 100), pattern);
		if (high - low >= HOSTLIST_MOST_HOSTS)
			return too_many(expansion->error);
		for (uint64_t i = 0; !err && i <= high - low; i++) {
			snprintf(name + used, sizeof(name) - used, "%0*llu", digits,
				 (unsigned long long)low + i);
			err = expand(expansion, name, close + 1, end - close - 1);
		}
	}
	return err;
}

/* The length of the first item: up to a comma or a blank outside brackets. */
static size_t item_length(const char *list)
{
	bool inside = false;
	size_t length = 0;

	for (; list[length] && (inside || !strchr("," BLANKS, list[length])); length++)
		inside = list[length] == '[' || (inside && list[length] != ']');
	return length;
}

/* Whether a word after the first on a line is a count or a setting, such as slots=8. */
static bool is_setting(const char *word, size_t length)
{
	return memchr(word, '=', length) || strspn(word, "0123456789") >= length ||
	       word[length + strspn(word + length, " \t")] == '=';
}

static int add_line(struct expansion *expansion, const char *line)
{
	int err = 0;

	for (bool first = true; !err && *(line += strspn(line, "," BLANKS)); first = false) {
		size_t length = item_length(line);
		const char *colon = memchr(line, ':', length);

		if (!first && is_setting(line, length))
			break;
		/* MPICH writes host:8, where an IPv6 address has more colons. */
		if (colon && colon != memrchr(line, ':', length))
			colon = NULL;
		err = expand(expansion, "", line, colon ? (size_t)(colon - line) : length);
		line += length;
	}
	return err;
}

int hostlist_add_file_text(strings *hosts, char *text, size_t length, struct error *error)
{
	struct error why;
	struct expansion expansion = { hosts, 0, &why };
	const char *line_end = memchr(text, '\n', length) ? "\n" : "\r";
	size_t number = 0;

	if (memchr(text, '\0', length))
		return error_set(error, -EINVAL, "it is not plain text; save it as UTF-8");
	if (text_after(text, "\xef\xbb\xbf"))
		text += 3;
	for (char *line; (line = strsep(&text, line_end));) {
		int err;

		number++;
		line[strcspn(line, "#")] = '\0';
		err = add_line(&expansion, line);
		if (err)
			return error_set(error, err, "line %zu: %s", number, why.text);
	}
	return expansion.made ? 0 : error_set(error, -EINVAL, "it names no host");
}

static int add_file(strings *hosts, const char *path, struct error *error)
{
	FILE *file = fopen(path, "re");
	struct buffer text = { 0 };
	struct error why;
	char chunk[4096];
	size_t length;
	int err;

	if (!file)
		return error_system(error, -errno, "cannot open %s", path);
	while (text.bytes.count <= HOSTLIST_MOST_FILE_BYTES && !text.failed &&
	       (length = fread(chunk, 1, sizeof(chunk), file)))
		buffer_add(&text, chunk, length);
	buffer_string(&text);
	if (ferror(file) || text.failed)
		err = error_system(&why, text.failed ? -ENOMEM : -errno, "it cannot be read");
	else if (text.bytes.count > HOSTLIST_MOST_FILE_BYTES)
		err = error_set(&why, -E2BIG, "it is larger than the limit of %d MiB",
				HOSTLIST_MOST_FILE_BYTES >> 20);
	else
		err = hostlist_add_file_text(hosts, text.bytes.items, text.bytes.count, &why);
	fclose(file);
	buffer_free(&text);
	return err ? error_set(error, err, "%s: %s", path, why.text) : 0;
}

int hostlist_add(strings *hosts, const char *list, struct error *error)
{
	struct expansion expansion = { hosts, 0, error };
	int err = 0;

	while (!err && *(list += strspn(list, "," BLANKS))) {
		size_t length = *list == '@' ? strcspn(list, ",") : item_length(list);
		/* The shell leaves a tilde after the @ alone. */
		const char *home = text_after(list, "@~/") ? getenv("HOME") : NULL;
		int skipped = home ? 2 : 1;
		char path[4096];

		snprintf(path, sizeof(path), "%s%.*s", home ? home : "", (int)length - skipped,
			 list + skipped);
		err = *list == '@' ? add_file(hosts, path, error)
				   : expand(&expansion, "", list, length);
		list += length;
	}
	return err || hosts->count ? err : error_set(error, -EINVAL, "it names no host");
}
