#include "remote/hostline.h"
#include "util/buffer.h"
#include "util/text.h"

#include <ctype.h>
#include <stdio.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS
#define BLANKS " \t\r"
#define SEPARATORS ",+" BLANKS /* PBS joins hosts with a plus */

/* A node file may name each host once for each of its threads. This bounds the work on ranges. */
#define MOST_NAMED (256 * HOSTLIST_MOST_HOSTS)

/* Two different numbers from here on, for one host, could be ports as well as slots. */
#define DOUBTFUL_SLOTS 100

/* A host or a range of them, with what has been said of it so far. */
struct entry {
	const char *user, *host;
	uint64_t port, slots;
	bool described;	 /* by a count or a setting, as a word of its own */
	bool lists_cpus; /* numbers after a comma belong to its last word */
	bool doubtful;	 /* it may be a property or the user of the host before it */
};

struct host_line {
	struct hostline_reader *reader;
	struct error *error;
	struct entry entry;
	const char *plain[2]; /* its first words, while all are plain names after a blank */
	size_t words;
};

static bool is_made_of(const char *text, const char *characters)
{
	return *text && !text[strspn(text, characters)];
}

static bool is_ipv6(const char *host)
{
	size_t colons = 0;

	for (const char *c = host; *c; c++)
		colons += *c == ':';
	return strstr(host, "::") || colons == 7;
}

/* No node has a thousand slots, and few have a number that ends in 22. */
static bool looks_like_port(uint64_t number)
{
	return number % 100 == 22 || number >= 1000;
}

static int no_host_name(struct host_line *line, const char *name)
{
	bool excludes = *name == '^' || *name == '-';

	return error_set(line->error, -EINVAL, "'%.200s' is no host name: %s", name,
			 excludes ? "list only the hosts to watch, and write a file as @FILE"
				  : "use letters, digits, dots, dashes and underscores, after an "
				    "optional user@");
}

/* The entry of the index that has this name, or else the empty one that it is to get. */
static uint16_t *look_up(const struct hostline_reader *reader, const char *name)
{
	uint16_t *index = reader->notes->index;
	size_t at = text_hash(TEXT_HASH_START, name) % HOSTLIST_INDEX_SIZE;

	while (index[at] && strcmp(reader->hosts->items[index[at] - 1], name) != 0)
		at = (at + 1) % HOSTLIST_INDEX_SIZE;
	return &index[at];
}

static int keep_name(struct host_line *line, const char *name)
{
	struct hostline_reader *reader = line->reader;
	strings *hosts = reader->hosts;
	uint64_t slots = line->entry.slots;
	uint16_t *place = look_up(reader, name), *known;

	if (++reader->named > MOST_NAMED)
		return error_set(line->error, -E2BIG,
				 "that is more than the limit of %d names, with their repeats",
				 MOST_NAMED);
	if (!*place && hosts->count == HOSTLIST_MOST_HOSTS)
		return error_set(line->error, -E2BIG, "that is more than the limit of %d hosts",
				 HOSTLIST_MOST_HOSTS);
	if (!*place) {
		vec_push(&reader->notes->slots, 0);
		strings_add(hosts, name);
		*place = (uint16_t)hosts->count;
	}
	known = &reader->notes->slots.items[*place - 1];
	if (slots != *known && MIN(slots, *known) >= DOUBTFUL_SLOTS)
		return error_set(
			line->error, -EINVAL,
			"%s has both :%u and :%u, which may be slots or ssh ports: list it "
			"once, or write ssh://%s:%u",
			name, *known, (unsigned int)slots, name, (unsigned int)slots);
	*known = MAX(*known, (uint16_t)slots);
	return 0;
}

/* login is [USER@]HOST. */
static int add_name(struct host_line *line, const char *login)
{
	const char *at = strrchr(login, '@'), *host = at ? at + 1 : login;
	bool brackets = line->entry.port && is_ipv6(host);
	char name[HOST_NAME_SIZE], port[24] = "";

	/* A leading dash would make an option of it. */
	if ((!is_made_of(login, LETTERS ".-:@") &&
	     (!line->reader->notes->takes_any_name || *login == '^')) ||
	    !*host || strchr(".-@", *login) || strchr(".-", *host) ||
	    (strchr(host, ':') && !is_ipv6(host)))
		return no_host_name(line, login);
	if (line->entry.port)
		snprintf(port, sizeof(port), ":%u", (unsigned int)line->entry.port);
	if (snprintf(name, sizeof(name), brackets ? "%.*s[%s]%s" : "%.*s%s%s", (int)(host - login),
		     login, host, port) >= HOST_NAME_SIZE)
		return error_set(line->error, -EINVAL, "a host name is longer than %d bytes",
				 HOST_NAME_SIZE - 1);
	return keep_name(line, name);
}

static int end_entry(struct host_line *line)
{
	const struct entry *entry = &line->entry;
	struct buffer pattern = { 0 };
	strings logins = { 0 };
	int err;

	if (!entry->host)
		return 0;
	if (entry->doubtful && !entry->described && !entry->port && !entry->slots)
		return error_set(
			line->error, -EINVAL,
			"'%.200s' may be a host, or a property or the user of the host before "
			"it: put a comma before a host, and write a user as user@host",
			entry->host);
	if (entry->user)
		buffer_printf(&pattern, "%s@", entry->user);
	buffer_text(&pattern, entry->host);
	err = ranges_expand(buffer_string(&pattern), BRACKETS_ARE_NUMBERS, &logins, line->error);

	vec_each (login, &logins)
		if (!err)
			err = add_name(line, *login);
	strings_free(&logins);
	buffer_free(&pattern);
	line->entry = (struct entry){ 0 };
	return err;
}

static int take_number(struct host_line *line, const char *text, bool is_port)
{
	uint64_t number = 0;

	if (!is_made_of(text, DIGITS) || !text_scan_u64(text, &number) || number > UINT16_MAX ||
	    (is_port && !number))
		return error_set(
			line->error, -EINVAL,
			"'%.100s' after %.200s is neither a count of slots nor an ssh port", text,
			line->entry.host);
	if (is_port || looks_like_port(number))
		line->entry.port = number;
	else
		line->entry.slots = number;
	return 0;
}

static bool is_setting(const char *word)
{
	size_t key = strspn(word, LETTERS "-");

	return key && *word != '-' && word[key] == '=';
}

/* Open MPI's and MPICH's files can say how to log in. The rest, such as slots=8, is theirs. */
static int take_setting(struct host_line *line, const char *word)
{
	const char *value = strchr(word, '=') + 1;

	if (!line->entry.host)
		return no_host_name(line, word);
	if (is_made_of(line->entry.host, DIGITS) && text_after(word, "ppn="))
		return error_set(line->error, -EINVAL,
				 "'%.100s:%.100s' asks for nodes, and names none", line->entry.host,
				 word);
	line->entry.lists_cpus = true;
	if (text_after(word, "user=") || text_after(word, "username=") ||
	    text_after(word, "user-name="))
		line->entry.user = value;
	return text_after(word, "port=") ? take_number(line, value, true) : 0;
}

/* What follows LSF's "8*", or NULL. */
static char *after_count(char *field)
{
	size_t digits = strspn(field, DIGITS);

	return digits && field[digits] == '*' ? field + digits + 1 : NULL;
}

/* A host without a colon: LSF's 8*HOST, Slurm's HOST*8 and PBS's HOST/0*8. */
static int take_bare_host(struct host_line *line, char *field)
{
	char *host = after_count(field) ? after_count(field) : field, *tail = strpbrk(host, "/*");

	line->entry.host = host;
	if (!tail || !is_made_of(tail + 1, DIGITS "*-"))
		return 0;
	if (*tail == '/' && host + strspn(host, DIGITS ".") == tail)
		return error_set(line->error, -EINVAL,
				 "'%.100s' is a network: list its hosts, as in 10.0.0.[1-8]", host);
	line->entry.lists_cpus = *tail == '/';
	*tail = '\0';
	return 0;
}

/* Like strsep at a colon, but not inside brackets. */
static char *next_field(char **rest)
{
	char *field = *rest, *end = field ? field + ranges_item_length(field, ":") : NULL;

	*rest = end && *end ? end + 1 : NULL;
	if (end)
		*end = '\0';
	return field;
}

/* HOST, HOST:8, HOST:2222, Torque's HOST:ppn=8, and LSF's 8*HOST:HOST. */
static int take_fields(struct host_line *line, char *word, bool is_port)
{
	bool from_lsf = after_count(word);
	int err = take_bare_host(line, next_field(&word));

	for (char *field; !err && (field = next_field(&word));) {
		struct entry *entry = &line->entry;
		bool numbered = entry->port || entry->slots;

		if (is_setting(field)) {
			err = take_setting(line, field);
		} else if (!numbered && !is_made_of(field, DIGITS) && *field &&
			   (from_lsf || after_count(field) || *field == *entry->host)) {
			err = end_entry(line);
			if (!err)
				err = take_bare_host(line, field);
		} else if (numbered) {
			err = error_set(
				line->error, -EINVAL,
				"'%.100s' follows the number of %.200s: put a comma before a "
				"host, and leave out anything else",
				field, entry->host);
		} else {
			err = take_number(line, field, is_port);
		}
	}
	return err;
}

static int take_host(struct host_line *line, char *word)
{
	bool is_uri = text_after(word, "ssh://");
	char *host, *close;

	/* pdsh names the way to connect first. */
	if (is_uri || (text_after(word, "ssh:") && !is_made_of(word + 4, DIGITS)))
		word += strlen(is_uri ? "ssh://" : "ssh:");
	host = strrchr(word, '@') ? strrchr(word, '@') + 1 : word;
	close = *host == '[' ? strchr(host, ']') : NULL;
	if (close && memchr(host, ':', close - host) && (!close[1] || close[1] == ':')) {
		*close = '\0';
		memmove(host, host + 1, close - host);
		line->entry.host = word;
		return close[1] ? take_number(line, close + 2, is_uri) : 0;
	}
	line->entry.host = word;
	return is_ipv6(host) ? 0 : take_fields(line, word, is_uri);
}

/* As 8 or 0-7, where 10-0-0-1 is a host. */
static bool is_number_or_range(const char *word)
{
	return isdigit((unsigned char)*word) && is_made_of(word, DIGITS "-") &&
	       strchr(word, '-') == strrchr(word, '-');
}

static int mixed_numbers(struct host_line *line, const char *number, const char *name)
{
	return error_set(
		line->error, -EINVAL,
		"'%.100s' beside %.200s may be a host or a count: write each host in full, "
		"or as a range such as gpu[01,02], and a count as HOST:N",
		number, name);
}

static int take_word(struct host_line *line, char *word, bool after_blank)
{
	struct entry *entry = &line->entry;
	bool numeric_host = entry->host && is_made_of(entry->host, DIGITS);
	bool doubtful = after_blank && (entry->described || entry->port);
	int err;

	if (is_setting(word)) {
		entry->described = true;
		return take_setting(line, word);
	}
	if (entry->host && !numeric_host && is_number_or_range(word)) {
		bool is_count = after_blank && !entry->described &&
				(*word != '0' || !isdigit((unsigned char)word[1]));
		bool is_cpu = !after_blank && entry->lists_cpus;

		entry->described = entry->lists_cpus = true;
		return is_count || is_cpu ? 0 : mixed_numbers(line, word, entry->host);
	}
	if (numeric_host && after_blank && !is_made_of(word, DIGITS))
		return mixed_numbers(line, entry->host, word);
	err = end_entry(line);
	entry->doubtful = doubtful;
	return err ? err : take_host(line, word);
}

/*
 * pssh writes "HOST USER". The second word may be a user if it is root, if it is repeated beside
 * other hosts, or if in a list of several lines it alone has no digit or dot.
 */
static int check_pair(struct host_line *line)
{
	struct hostline_reader *reader = line->reader;
	char *host = reader->pair[0], *second = reader->pair[1];
	bool repeated = false;

	reader->lines += line->words > 0;
	if (line->words == 2 && line->plain[0] && line->plain[1] &&
	    strcmp(line->plain[0], line->plain[1]) != 0) {
		repeated = !strcmp(line->plain[1], second) && strcmp(line->plain[0], host) != 0;
		snprintf(host, HOST_NAME_SIZE, "%s", line->plain[0]);
		snprintf(second, HOST_NAME_SIZE, "%s", line->plain[1]);
	}
	if (!repeated && strcmp(second, "root") != 0 &&
	    !(reader->lines > 1 && strpbrk(host, DIGITS ".") && !strpbrk(second, DIGITS ".")))
		return 0;
	return error_set(line->error, -EINVAL,
			 "'%s' may be a host or a user: write %s@%s, or one host a line", second,
			 second, host);
}

/* Leave one space between words, and make one word of "slots = 8". */
static void close_up_settings(char *text)
{
	char *to = text;

	for (const char *from = text; *from;) {
		size_t blanks = strspn(from, BLANKS);

		if (!blanks)
			*to++ = *from;
		else if (from[blanks] != '=' && to > text && to[-1] != '=')
			*to++ = ' ';
		from += MAX(blanks, 1);
	}
	*to = '\0';
}

/* The lines that name one host among other words. Cuts the host out, or returns the whole line. */
static char *single_host(char *text)
{
	static const char *const forms[] = {
		"rank %*[0-9N]=%n%*s%n slot=%*s %n",	    /* Open MPI's rank file */
		"%n%*s%n %*[0-9] %*[^@ ]@%*s UNDEFINED %n", /* Grid Engine, with each kind of
							       binding */
		"%n%*s%n %*[0-9] %*[^@ ]@%*s <NULL> %n",
		"%n%*s%n %*[0-9] %*[^@ ]@%*s %*[0-9],%*[0-9,:] %n",
	};

	array_each (form, forms) {
		int start = 0, end = 0, length = 0;

		sscanf(text, *form, &start, &end, &length);
		if (length && !text[length]) {
			text[end] = '\0';
			return text + start;
		}
	}
	return text;
}

/* PBS's exec_vnode is (HOST:ncpus=8)+(HOST[0]:ncpus=4+HOST[1]:ncpus=4), with a host's parts. */
static char *unwrap_vnode(char *word, bool *inside)
{
	char *colon = strchr(word, ':'), *part = strchr(word, '['), *last = strchr(word, '\0') - 1;

	if (!colon || (*word != '(' && !*inside))
		return word;
	*inside = *last != ')';
	if (*last == ')')
		*last = '\0';
	if (part && part < colon)
		memmove(part, colon, strlen(colon) + 1);
	return word + (*word == '(');
}

int hostline_add(struct hostline_reader *reader, char *text, struct error *error)
{
	struct host_line line = { .reader = reader, .error = error };
	char *comment = strchr(text, '#');
	bool after_blank = true, in_vnode = false;
	int err = 0;

	if (text_after(text, "#include ") && !strchr(text + strlen("#include "), ' '))
		return error_set(
			error, -EINVAL,
			"pdsh's #include is not followed: give that file as another @FILE");
	/* In n1,#n2,n3 it would take n3 with it. */
	if (comment && (comment == text || comment[-1] != ','))
		*comment = '\0';
	close_up_settings(text);
	text = single_host(text);
	if (*text == '+' || text_after(text, "rank "))
		return error_set(error, -EINVAL,
				 "'%.100s' is relative to Open MPI's allocation, or no line of a "
				 "rank file: list the hosts by name",
				 text);
	while (!err && *text) {
		size_t length = ranges_item_length(text, SEPARATORS);
		char *word = text, *next = text + length + strspn(text + length, SEPARATORS);
		bool blank_follows = text + length + strspn(text + length, BLANKS) == next;

		word[length] = '\0';
		text = next;
		if (!length)
			continue;
		word = unwrap_vnode(word, &in_vnode);
		if (line.words < 2 && after_blank && is_made_of(word, LETTERS ".-") &&
		    !is_made_of(word, DIGITS))
			line.plain[line.words] = word;
		line.words++;
		err = take_word(&line, word, after_blank);
		after_blank = blank_follows;
	}
	if (!err)
		err = end_entry(&line);
	return err ? err : check_pair(&line);
}
