#include "remote/hostlist.h"
#include "util/buffer.h"
#include "util/text.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>

#define SEPARATORS ", \t\r\n"

/* What heads a column of hosts. Those of the second list could be hosts too, in lower case. */
#define TITLES " hostname hostnames host_name nodelist nodename nodenames node_name hosts nodes "
#define DOUBTFUL_TITLES " host node name names server servers ip address "

static bool is_address(const char *word)
{
	struct in6_addr address;

	return inet_pton(AF_INET, word, &address) > 0 || inet_pton(AF_INET6, word, &address) > 0;
}

/* Returns 1 for the title of a column of hosts, 0 for any other line, or -EINVAL. */
static int check_title(const char *line, struct error *error)
{
	char first[HOST_NAME_SIZE] = "", padded[HOST_NAME_SIZE + 2], more[2] = "";

	sscanf(line, " %127[^ \t\r,;#]%*[ \t\r,;]%1[^#]", first, more);
	snprintf(padded, sizeof(padded), " %s ", first);
	if (!strcasestr(TITLES DOUBTFUL_TITLES, padded))
		return 0;
	if (strstr(DOUBTFUL_TITLES, padded))
		return error_set(error, -EINVAL,
				 "'%s' may be a host or the title of a column: remove the line, or "
				 "write ssh://%s",
				 first, first);
	return *more ? error_set(
			       error, -EINVAL,
			       "'%s' heads a table of several columns: keep only that of the hosts",
			       first)
		     : 1;
}

/* Both columns of /etc/hosts would pass for hosts, and each node would be counted twice. */
static int check_address_and_name(const char *line, struct error *error)
{
	char first[HOST_NAME_SIZE], second[HOST_NAME_SIZE];

	if (sscanf(line, "%127s %127[^ \t\r,#]", first, second) != 2 || !is_address(first) ||
	    is_address(second) || !isalpha((unsigned char)*second) || strchr(second, '='))
		return 0;
	return error_set(error, -EINVAL,
			 "'%s' may be another host, the user, or the name of %s as in /etc/hosts: "
			 "list each host once, on a line of its own, and a user as %s@%s",
			 second, first, second, first);
}

/* has_others is true if the file has more lines. */
static int add_file_line(struct hostline_reader *reader, char *line, bool has_others,
			 struct error *error)
{
	int status = !reader->named && has_others ? check_title(line, error) : 0;

	if (!status)
		status = check_address_and_name(line, error);
	return status ? MIN(status, 0) : hostline_add(reader, line, error);
}

static int add_lines(struct hostline_reader *reader, char *text, bool is_file, struct error *error)
{
	const char *line_end = strchr(text, '\n') ? "\n" : "\r";
	size_t number = 0;

	for (char *line; (line = strsep(&text, line_end));) {
		struct error why;
		int err = is_file ? add_file_line(reader, line, text && *text, &why)
				  : hostline_add(reader, line, &why);

		number++;
		if (err && is_file)
			return error_set(error, err, "line %zu: %s", number, why.text);
		if (err)
			return error_set(error, err, "%s", why.text);
	}
	return 0;
}

int hostlist_add_file_text(strings *hosts, struct host_notes *notes, char *text, size_t length,
			   struct error *error)
{
	struct hostline_reader reader = { .hosts = hosts, .notes = notes };
	int err;

	if (memchr(text, '\0', length))
		return error_set(error, -EINVAL, "it is not plain text; save it as UTF-8");
	if (text_after(text, "\xef\xbb\xbf"))
		text += 3;
	err = add_lines(&reader, text, true, error);
	return err || reader.named ? err : error_set(error, -EINVAL, "it names no host");
}

static int add_file(strings *hosts, struct host_notes *notes, const char *path, struct error *error)
{
	FILE *file = fopen(path, "re");
	struct buffer text = { 0 };
	struct error why;
	char chunk[4096];
	size_t length;
	int err;

	if (!file)
		return error_system(error, -errno, "cannot open %s", path);
	while (text.bytes.count <= HOSTLIST_MOST_FILE_BYTES &&
	       (length = fread(chunk, 1, sizeof(chunk), file)))
		buffer_add(&text, chunk, length);
	buffer_string(&text);
	if (ferror(file))
		err = error_system(&why, -errno, "it cannot be read");
	else if (text.bytes.count > HOSTLIST_MOST_FILE_BYTES)
		err = error_set(&why, -E2BIG, "it is larger than the limit of %d MiB",
				HOSTLIST_MOST_FILE_BYTES >> 20);
	else
		err = hostlist_add_file_text(hosts, notes, text.bytes.items, text.bytes.count,
					     &why);
	fclose(file);
	buffer_free(&text);
	return err ? error_set(error, err, "%s: %s", path, why.text) : 0;
}

/* The length of what comes before the next @FILE. */
static size_t names_length(const char *list)
{
	const char *at = list;

	while ((at = strchr(at + 1, '@')))
		if (strchr(SEPARATORS, at[-1]))
			return at - list;
	return strlen(list);
}

int hostlist_add(strings *hosts, struct host_notes *notes, const char *list, struct error *error)
{
	struct hostline_reader reader = { .hosts = hosts, .notes = notes };
	size_t files_before = notes->files.count;
	struct buffer part = { 0 };
	int err = 0;

	while (!err && *(list += strspn(list, SEPARATORS))) {
		bool is_file = *list == '@';
		size_t length = is_file ? strcspn(list, ",\n") : names_length(list);
		/* The shell leaves a tilde after the @ alone. */
		const char *home = text_after(list, "@~/") ? getenv("HOME") : NULL;
		size_t skipped = home ? 2 : is_file;

		buffer_clear(&part);
		buffer_text(&part, home ? home : "");
		buffer_add(&part, list + skipped, length - skipped);
		buffer_string(&part);
		if (is_file)
			strings_add(&notes->files, part.bytes.items);
		if (is_file)
			err = add_file(hosts, notes, part.bytes.items, error);
		else
			err = add_lines(&reader, part.bytes.items, false, error);
		list += length;
	}
	buffer_free(&part);
	if (!err && !reader.named && notes->files.count == files_before)
		return error_set(error, -EINVAL, "it names no host");
	return err;
}

void host_notes_free(struct host_notes *notes)
{
	strings_free(&notes->files);
	vec_free(&notes->slots);
	memset(notes->index, 0, sizeof(notes->index));
}
