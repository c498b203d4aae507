#include "prometheus/promql.h"
#include "util/text.h"

#define BLANKS " \t\r\n"
#define LABEL_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* One character within a string's double quotes. */
static void put_character(struct buffer *out, char c)
{
	if ((unsigned char)c < ' ')
		buffer_printf(out, "\\x%02x", c);
	else
		buffer_printf(out, "%s%c", c == '"' || c == '\\' ? "\\" : "", c);
}

/* Returns what follows the value, or NULL if its quote is not closed. */
static const char *put_typed_value(struct buffer *out, const char *value)
{
	const char *end = value + 1;

	/* The shell has taken the quotes of cluster="a". */
	if (!*value || !strchr("\"'`", *value)) {
		buffer_text(out, "\"");
		for (end = value + strcspn(value, ",}" BLANKS); value < end; value++)
			put_character(out, *value);
		buffer_text(out, "\"");
		return end;
	}
	for (; *end && *end != *value; end++)
		end += *end == '\\' && end[1] && *value != '`';
	if (!*end)
		return NULL;
	buffer_add(out, value, end + 1 - value);
	return end + 1;
}

static const char *put_typed_matcher(struct buffer *out, const char *at)
{
	static const char *const operators[] = { "=~", "!~", "!=", "=" };
	size_t length = strspn(at, LABEL_LETTERS);
	const char *rest = at + length + strspn(at + length, BLANKS);

	array_each (sign, operators) {
		const char *value = text_after(rest, *sign);

		if (!length || !value || *value == '=')
			continue;
		buffer_printf(out, "%.*s%s", (int)length, at, *sign);
		rest = put_typed_value(out, value + strspn(value, BLANKS));
		buffer_text(out, ",");
		return rest;
	}
	return NULL;
}

/* A target's `up` has neither label, so a host that is down would be left out unnoticed. */
static bool is_about_ports(const char *matcher)
{
	const char *rest = text_after(matcher, "device");

	rest = rest ? rest : text_after(matcher, "port");
	return rest && !strspn(rest, LABEL_LETTERS);
}

int promql_add_matchers(struct buffer *matchers, const char *typed, struct error *error)
{
	const char *at = typed + strspn(typed, BLANKS);
	const char *end = *at == '{' ? "}" : "";

	at += strlen(end);
	do {
		at += strspn(at, BLANKS);
		if (is_about_ports(at))
			return error_set(error, -EINVAL,
					 "give labels of whole targets, and choose ports with -d");
		at = put_typed_matcher(matchers, at);
		at = at ? at + strspn(at, "," BLANKS) : NULL;
	} while (at && *at && *at != '}');
	at = at ? text_after(at, end) : NULL;
	if (!at || at[strspn(at, BLANKS)])
		return error_set(
			error, -EINVAL,
			"give labels and their values, such as 'cluster=\"a\",rack=~\"r1.*\"'");
	return 0;
}

void promql_put_any_of(struct buffer *query, const char *label, const strings *values)
{
	buffer_printf(query, "%s=~\"", label);
	vec_each (value, values) {
		buffer_text(query, value > values->items ? "|" : "");
		for (const char *c = *value; *c; c++) {
			if (strchr("\\.+*?()|[]{}^$", *c))
				put_character(query, '\\');
			put_character(query, *c);
		}
	}
	buffer_text(query, "\",");
}

void promql_put_range(struct buffer *query, int64_t length_ns)
{
	buffer_printf(query, "[%sms]", units_integer(MAX(length_ns / NS_PER_MS, 1)).text);
}
