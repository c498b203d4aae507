/* lldpd's socket can also reconfigure it, so we leave that socket to lldpcli. */
#include "cable/lldp.h"
#include "remote/child.h"
#include "util/buffer.h"
#include "util/clock.h"
#include "util/text.h"

#include <jansson.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#define TIMEOUT_NS (5 * NS_PER_S)
#define MOST_BYTES (16 << 20)
#define STATUS_NOT_FOUND 127

/* In json0 every value is a list, even of one item. */
static const json_t *first(const json_t *object, const char *key)
{
	return json_array_get(json_object_get(object, key), 0);
}

static const char *text_at(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

static bool is_switch(const json_t *chassis)
{
	const json_t *capability;
	size_t i;

	json_array_foreach (json_object_get(chassis, "capability"), i, capability)
		if (json_is_true(json_object_get(capability, "enabled")) &&
		    (!strcmp(text_at(capability, "type"), "Bridge") ||
		     !strcmp(text_at(capability, "type"), "Router")))
			return true;
	return false;
}

/* Where a port's id is an address or an index, its description may have the name. */
static void name_port(const json_t *port, struct node_name *name)
{
	const char *id = text_at(first(port, "id"), "value");
	const char *type = text_at(first(port, "id"), "type");
	const char *description = text_at(first(port, "descr"), "value");
	bool is_local = !strcmp(type, "local"),
	     is_index = is_local && !id[strspn(id, "0123456789")];
	bool is_name =
		!strcmp(type, "ifname") || !strcmp(type, "ifalias") || (is_local && !is_index);

	if (is_index && *id && !*description)
		snprintf(name->text, sizeof(name->text), "index %.20s", id);
	else
		text_copy(name->text, sizeof(name->text),
			  is_name || !*description ? id : description);
}

/* A switch's texts need not be UTF-8, which the JSON parser insists on. */
static json_t *load(const char *text, size_t length)
{
	char *copy = allocated(strndup(text, length));
	json_t *root;

	for (char *at = copy; *at;) {
		uint32_t code;
		size_t size = text_decode(at, &code);

		if (!size)
			*at = '?';
		at += MAX(size, 1);
	}
	root = json_loads(copy, 0, NULL);
	free(copy);
	return root;
}

int lldp_parse(const char *text, size_t length, lldp_neighbors *list)
{
	json_t *root = load(text, length);
	int err = json_is_array(json_object_get(root, "lldp")) ? 0 : -EINVAL;
	const json_t *interface;
	size_t i;

	json_array_foreach (json_object_get(first(root, "lldp"), "interface"), i, interface) {
		const json_t *chassis = first(interface, "chassis");
		const char *name = text_at(first(chassis, "name"), "value");
		const char *id = text_at(first(chassis, "id"), "value");
		struct lldp_neighbor neighbor = { .is_switch = is_switch(chassis) };

		text_copy(neighbor.netdev, sizeof(neighbor.netdev), text_at(interface, "name"));
		text_copy(neighbor.name.text, NODE_NAME_SIZE, *name ? name : id);
		text_copy(neighbor.id.text, NODE_NAME_SIZE, id);
		name_port(first(interface, "port"), &neighbor.port);
		if (*neighbor.name.text)
			vec_push(list, neighbor);
	}
	json_decref(root);
	return err;
}

/* Returns false if it did not end in time. */
static bool collect(struct child *child, struct buffer *out)
{
	int64_t until_ns = clock_now_ns() + TIMEOUT_NS;
	struct pollfd wait = { child->out, POLLIN };
	char block[16384];
	ssize_t length = 1;

	while (length && out->bytes.count < MOST_BYTES &&
	       poll(&wait, 1, clock_timeout_ms(until_ns)) > 0) {
		length = read(child->out, block, sizeof(block));
		buffer_add(out, block, (size_t)MAX(length, 0));
	}
	while (!length && !child_has_exited(child) && clock_now_ns() < until_ns)
		clock_sleep_until(clock_now_ns() + NS_PER_MS);
	return !length;
}

const char *lldp_read(lldp_neighbors *list)
{
	/* It lives in /usr/sbin, which a user's PATH mostly lacks. */
	static const char *const command[] = {
		"/bin/sh", "-c", "PATH=$PATH:/usr/sbin exec lldpcli -f json0 show neighbors", NULL
	};
	struct buffer out = { 0 };
	struct child child;
	bool has_ended;
	int status, err;

	list->count = 0;
	if (child_start(&child, command, 0))
		return "Ethernet neighbours are unknown: lldpcli could not be started";
	has_ended = collect(&child, &out);
	status = child_stop(&child);
	err = lldp_parse(buffer_string(&out), out.bytes.count, list);
	buffer_free(&out);
	if (status == STATUS_NOT_FOUND)
		return "Ethernet neighbours are unknown: install and start lldpd, which has "
		       "lldpcli";
	if (!has_ended)
		return "Ethernet neighbours are unknown: lldpcli does not answer";
	if (status)
		return "Ethernet neighbours are unknown: lldpd must be running, and this user in "
		       "its group (adm on Debian)";
	return err ? "Ethernet neighbours are unknown: lldpcli did not print JSON" : NULL;
}

const struct lldp_neighbor *lldp_find(const lldp_neighbors *list, const char *netdev)
{
	const struct lldp_neighbor *found = NULL;
	bool is_ambiguous = false;

	vec_each (neighbor, list) {
		if (!text_same(neighbor->netdev, netdev))
			continue;
		if (!found || neighbor->is_switch > found->is_switch) {
			found = neighbor;
			is_ambiguous = false;
		} else if (neighbor->is_switch == found->is_switch) {
			/* One switch may speak both LLDP and CDP. */
			is_ambiguous |= strcmp(neighbor->name.text, found->name.text) != 0;
		}
	}
	return is_ambiguous ? NULL : found;
}
