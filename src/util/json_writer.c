#include "util/json_writer.h"
#include "util/text.h"

/* A name that was cut to fit may end in a part of a character, which becomes a question mark. */
static void quote(struct buffer *out, const char *text)
{
	buffer_add(out, "\"", 1);
	while (*text) {
		size_t plain = 0, length;
		uint32_t code;

		while ((length = text_decode(text + plain, &code)) && code >= ' ' && code != '"' &&
		       code != '\\')
			plain += length;
		buffer_add(out, text, plain);
		text += plain;
		if (*text && !length)
			buffer_add(out, "?", 1);
		else if (*text)
			buffer_printf(out, code < ' ' ? "\\u%04x" : "\\%c", *text);
		text += *text != '\0';
	}
	buffer_add(out, "\"", 1);
}

void json_key(struct buffer *out, const char *key)
{
	int last = out->bytes.count ? out->bytes.items[out->bytes.count - 1] : '\n';

	if (last != '{' && last != '[' && last != '\n' && last != ',')
		buffer_add(out, ",", 1);
	if (key) {
		quote(out, key);
		buffer_add(out, ":", 1);
	}
}

void json_open(struct buffer *out, const char *key, char bracket)
{
	json_key(out, key);
	buffer_add(out, &bracket, 1);
}

void json_close(struct buffer *out, char bracket)
{
	buffer_add(out, &bracket, 1);
}

void json_put_raw(struct buffer *out, const char *key, const char *json)
{
	json_key(out, key);
	buffer_text(out, json);
}

void json_put_text(struct buffer *out, const char *key, const char *text)
{
	json_key(out, key);
	if (text)
		quote(out, text);
	else
		buffer_text(out, "null");
}

void json_put_number(struct buffer *out, const char *key, double number)
{
	json_put_raw(out, key, fabs(number) < 1e30 ? units_precise(number).text : "null");
}

void json_put_integer(struct buffer *out, const char *key, wide_count integer)
{
	json_put_raw(out, key, units_integer(integer).text);
}

void json_put_signed(struct buffer *out, const char *key, int64_t integer)
{
	json_put_raw(out, key, integer < 0 ? "-" : "");
	buffer_number_text(out,
			   units_integer(integer < 0 ? -(uint64_t)integer : (uint64_t)integer));
}

void json_put_list(struct buffer *out, const char *key, const strings *list)
{
	json_open(out, key, '[');
	vec_each (item, list)
		json_put_text(out, NULL, *item);
	json_close(out, ']');
}
