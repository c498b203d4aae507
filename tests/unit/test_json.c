/* Our JSON reader, held against Jansson. */
#include "check.h"
#include "util/json_scanner.h"
#include "util/json_tree.h"

#include <jansson.h>

/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded. */
static bool are_same(const struct json *ours, const json_t *theirs)
{
	bool same = true;

	switch (ours->kind) {
	case VALUE_INTEGER:
		return json_is_integer(theirs) && json_integer_value(theirs) == ours->integer;
	case VALUE_REAL:
		return json_is_real(theirs) && json_real_value(theirs) == ours->real;
	case VALUE_TEXT:
		return json_is_string(theirs) && !strcmp(json_string_value(theirs), ours->text);
	case VALUE_LIST:
		for (size_t i = 0; i < ours->count; i++)
			same &= are_same(json_item(ours, i), json_array_get(theirs, i));
		return same && json_is_array(theirs) && json_array_size(theirs) == ours->count;
	case VALUE_OBJECT:
		for (size_t i = 0; i < ours->count; i += 2)
			same &= are_same(json_member(ours, ours->items[i].text),
					 json_object_get(theirs, ours->items[i].text));
		return same && json_is_object(theirs);
	default:
		return ours->kind == VALUE_NULL	  ? json_is_null(theirs)
		       : ours->kind == VALUE_TRUE ? json_is_true(theirs)
						  : json_is_false(theirs);
	}
}

/* Ours also takes a real number that JSON does not, such as 1. or 01.5. */
static void check_as_jansson(const char *text, size_t length, bool may_be_lenient)
{
	json_t *theirs = json_loadb(text, length, JSON_DECODE_ANY, NULL);
	struct json_tree tree = { NULL };

	json_tree_read(&tree, text, length, SIZE_MAX);
	check(theirs ? tree.root && are_same(tree.root, theirs) : !tree.root || may_be_lenient,
	      "%.*s", (int)length, text);
	json_tree_free(&tree);
	json_decref(theirs);
}

static void each_text_is_read_or_refused_as_by_jansson(void **state)
{
	static const char *const texts[] = {
		"{}",
		" [ ] ",
		"[[],{},[[1]],2]",
		"{\"a\":1,\"a\":2,\"\":null}",
		"[true,false,null]",
		"[-0,-12,0.1,1e3,-2.5E-3,0.30000000000000004]",
		"9223372036854775807",
		"9223372036854775808",
		"-9223372036854775808",
		"-9223372036854775809",
		"18446744073709551617",
		"1e999",
		"\"\\\"\\\\\\/\\b\\f\\n\\r\\t\"",
		"\"\\u00e9\\u20ac\\ud83d\\ude00\xc3\xa9\"",
		"\"\\ud83d\"",
		"\"\\ude00\"",
		"\"\\u0000\"",
		"\"\\u12\"",
		"\"\\x\"",
		"\"\xff\"",
		"\"\t\"",
		"\"\\",
		"",
		"[",
		"[1,]",
		"[,1]",
		"[1 2]",
		"{\"a\"}",
		"{\"a\":}",
		"{1:2}",
		"[1}",
		"[1]]",
		"tru",
		"nul",
		"-",
		"[.5]",
		"[01]",
		"[+1]",
	};

	array_each (text, texts)
		check_as_jansson(*text, strlen(*text), false);
	check_as_jansson("[1]\0", 4, false);
}

static void a_damaged_line_is_never_read_otherwise_than_by_jansson(void **state)
{
	static const char line[] = "{\"t\":\"17\\u00e9\",\"ports\":[[1,0,[-35,11,453600221198409,"
				   "null,[7]]],{}],\"x\":1.25e2,\"last\":true}";
	static const char letters[] = "\"\\,:[]{}-.e0u ";
	char copy[sizeof(line)];

	for (size_t at = 0; at < strlen(line); at++) {
		check_as_jansson(line, at, false);
		for (const char *letter = letters; *letter; letter++) {
			memcpy(copy, line, sizeof(line));
			copy[at] = *letter;
			check_as_jansson(copy, strlen(line), strchr("0.e", *letter));
		}
	}
}

static void limits_are_kept(void **state)
{
	struct json_tree tree = { NULL };
	char deep[4096];

	assert_int_equal(json_tree_read(&tree, "[1,2,3]", 7, 2), -E2BIG);
	json_tree_free(&tree);
	memset(deep, '[', sizeof(deep) / 2);
	memset(deep + sizeof(deep) / 2, ']', sizeof(deep) / 2);
	assert_int_equal(json_tree_read(&tree, deep, sizeof(deep), SIZE_MAX), -EBADMSG);
	json_tree_free(&tree);
}

static void numbers_are_those_of_strtod(void **state)
{
	static const char *const texts[] = { "0",
					     "1798204324.269",
					     "9007199254740993",
					     "18446744073709551615",
					     "36893488147419103232",
					     "1.8446744073709552e+19",
					     "0.1234567890123456789",
					     "+Inf",
					     "-1" };
	char *end;

	array_each (text, texts)
		check(json_read_double(*text, &end) == strtod(*text, NULL) && !*end, "%s", *text);
	assert_true(isnan(json_read_double("NaN", &end)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_text_is_read_or_refused_as_by_jansson),
		cmocka_unit_test(a_damaged_line_is_never_read_otherwise_than_by_jansson),
		cmocka_unit_test(limits_are_kept),
		cmocka_unit_test(numbers_are_those_of_strtod),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
