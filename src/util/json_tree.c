/*
 * The items of a list lie side by side, so that an index finds one at once. They wait on a stack
 * until their list closes, and then move to the tree together. So [[1,2],3] leaves 1, 2, then the
 * inner list and 3, and last the outer list.
 */
#include "util/json_tree.h"
#include "util/json_scanner.h"
#include "util/text.h"

#define MOST_DEPTH 64
#define SURE_DIGITS 18 /* so many always fit in an integer */
#define USUAL_BYTES_A_VALUE 4
#define USUAL_STACK 256

struct builder {
	struct json_scanner in;
	struct json_tree *tree;
	VEC(struct json) stack;
	size_t values_left;
	int failure; /* other than bad syntax */
};

static void fail(struct builder *builder, int failure)
{
	builder->failure = builder->failure ? builder->failure : failure;
	json_fail(&builder->in);
}

static struct json read_text(struct json_scanner *in)
{
	const char *text = json_scan_string(in), *end = text;
	uint32_t code;

	for (size_t length; *end; end += length) {
		length = (unsigned char)*end < 0x80 ? 1 : text_decode(end, &code);
		if (!length) {
			json_fail(in);
			break;
		}
	}
	return (struct json){ VALUE_TEXT, (uint32_t)(end - text), .text = text };
}

static struct json read_number(struct json_scanner *in)
{
	char *first = in->at + (*in->at == '-'), *at = first;
	uint64_t size = 0;

	for (unsigned int digit; (digit = (unsigned int)(*at - '0')) <= 9; at++)
		size = size * 10 + digit;
	if (*at == '.' || *at == 'e' || *at == 'E') {
		double real = json_scan_number(in);

		if (isinf(real))
			json_fail(in);
		return (struct json){ VALUE_REAL, .real = real };
	}
	if (at == first || (*first == '0' && at > first + 1) ||
	    (at - first > SURE_DIGITS &&
	     (at - first > SURE_DIGITS + 1 || size > (uint64_t)INT64_MAX + (first > in->at)))) {
		json_fail(in);
		return (struct json){ VALUE_NULL };
	}
	size = first > in->at ? -size : size;
	in->at = at;
	return (struct json){ VALUE_INTEGER, .integer = (int64_t)size };
}

static inline void push(struct builder *builder, struct json value)
{
	if (!builder->values_left--)
		fail(builder, -E2BIG);
	else if (vec_push(&builder->stack, value))
		fail(builder, -ENOMEM);
}

static struct json read_value(struct builder *builder, int depth);

/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded. */
static struct json read_items(struct builder *builder, enum json_kind kind, int depth)
{
	struct json_scanner *in = &builder->in;
	size_t below = builder->stack.count, count;

	json_enter(in, *in->at);
	if (depth == MOST_DEPTH)
		json_fail(in);
	while (json_has_more(in, kind == VALUE_LIST ? ']' : '}')) {
		if (kind == VALUE_OBJECT) {
			push(builder, read_text(in));
			json_expect(in, ':');
		}
		/* Nearly all values are numbers, which are read here without a call. */
		push(builder, json_peek(in) >= '-' && *in->at <= '9'
				      ? read_number(in)
				      : read_value(builder, depth + 1));
	}
	count = builder->stack.count - below;
	builder->stack.count = below;
	if (vec_append(&builder->tree->values, builder->stack.items + below, count))
		fail(builder, -ENOMEM);
	return (struct json){ kind, (uint32_t)count, .first = builder->tree->values.count - count };
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded. */
static struct json read_value(struct builder *builder, int depth)
{
	char first = json_peek(&builder->in);

	if (first == '"')
		return read_text(&builder->in);
	if (first == '[' || first == '{')
		return read_items(builder, first == '[' ? VALUE_LIST : VALUE_OBJECT, depth);
	if (first != 't' && first != 'f' && first != 'n')
		return read_number(&builder->in);
	json_skip(&builder->in);
	return (struct json){ first == 't' ? VALUE_TRUE : first == 'f' ? VALUE_FALSE : VALUE_NULL };
}

int json_tree_read(struct json_tree *tree, const char *text, size_t length, size_t most_values)
{
	struct builder builder = { .tree = tree, .values_left = most_values };
	struct json root;

	tree->text = builder.in.at = allocated(malloc(length + 1));
	if (!tree->text || vec_reserve(&tree->values, length / USUAL_BYTES_A_VALUE + 1) ||
	    vec_reserve(&builder.stack, USUAL_STACK))
		return -ENOMEM;
	memcpy(tree->text, text, length);
	tree->text[length] = '\0';
	root = read_value(&builder, 0);
	vec_free(&builder.stack);
	json_peek(&builder.in);
	if (builder.in.failed || builder.in.at != tree->text + length)
		return builder.failure ? builder.failure : -EBADMSG;
	if (vec_push(&tree->values, root))
		return -ENOMEM;
	vec_each (value, &tree->values)
		if (value->kind >= VALUE_LIST)
			value->items = tree->values.items + value->first;
	tree->root = &tree->values.items[tree->values.count - 1];
	return 0;
}

void json_tree_free(struct json_tree *tree)
{
	free(tree->text);
	vec_free(&tree->values);
	*tree = (struct json_tree){ NULL };
}
