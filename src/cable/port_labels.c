/*
 * One switch port has many labels. A plan's 17 is swp17 or Ethernet1/17 in LLDP, and the label
 * 1/9/2 on an NDR switch is the second port of cage 9, which datagrams know as port 18.
 */
#include "cable/cabling_plan.h"
#include "util/text.h"

#include <strings.h>

#define MOST_PORT_NUMBERS 4
#define DIGITS "0123456789"

struct port_numbers {
	unsigned long items[MOST_PORT_NUMBERS];
	size_t count;
};

/*
 * The numbers in a port's name, such as swp17s0, et-0/0/17 or 100GE1/0/17. It has none if it is
 * some other text, as when LLDP gives an address, or a description such as "to gpu11 mlx5_3".
 */
static struct port_numbers numbers_of(const char *text)
{
	const char *after_speed = text_after(text + strspn(text, DIGITS), "GE");
	struct port_numbers numbers = { .count = 0 };

	text = after_speed ? after_speed : text;
	text += strcspn(text, DIGITS " ");
	text += *text == ' ';
	if (text[strspn(text, DIGITS "/:.-spSP")])
		return numbers;

	while (*(text += strcspn(text, DIGITS)) && numbers.count < MOST_PORT_NUMBERS) {
		numbers.items[numbers.count++] = strtoul(text, NULL, 10);
		text += strspn(text, DIGITS);
	}
	return numbers;
}

/* Whether the longer list is the shorter with 0s or 1s around it, as 0/0/17 or 17/1 is 17. */
static bool is_padded(const struct port_numbers *longer, const struct port_numbers *shorter)
{
	for (size_t start = 0; start + shorter->count <= longer->count; start++) {
		bool fits = true;

		for (size_t i = 0; i < longer->count; i++)
			fits &= i >= start && i - start < shorter->count
					? longer->items[i] == shorter->items[i - start]
					: longer->items[i] <= 1;
		if (fits)
			return true;
	}
	return false;
}

unsigned long port_label_number(const char *label)
{
	struct port_numbers numbers = numbers_of(label);
	/* A first 0 or 1 is the module, of which these switches have only one. */
	size_t skipped = numbers.count > 1 && numbers.items[0] <= 1,
	       count = numbers.count - skipped;
	const unsigned long *own = numbers.items + skipped;

	if (count == 1 || (count == 2 && !own[1]))
		return own[0];
	return count == 2 && own[0] && own[1] <= 2 ? 2 * (own[0] - 1) + own[1] : 0;
}

/* LLDP may give a port's description, such as gpu11, where it has no name to give. */
static bool is_port_name(const char *found, const char *planned)
{
	static const char *const stems[] = { "", "swp", "eth", "ethernet", "et", "port", "p" };
	size_t length = strcspn(found, DIGITS " ");

	array_each (stem, stems)
		if (strlen(*stem) == length && !strncasecmp(found, *stem, length))
			return true;
	return strchr(found, '/') || !strncasecmp(found, planned, length);
}

enum match port_labels_match(const char *planned, const char *found, bool is_infiniband)
{
	struct port_numbers a, b;

	if (!planned || !found || !strpbrk(planned, DIGITS))
		return MATCH_YES;
	if (is_infiniband && !port_label_number(planned))
		return MATCH_UNSURE;
	if (is_infiniband)
		return port_label_number(planned) == port_label_number(found) ? MATCH_YES
									      : MATCH_NO;
	a = numbers_of(planned);
	b = numbers_of(found);
	if (!a.count || !b.count || !is_port_name(found, planned))
		return MATCH_YES;
	return (a.count > b.count ? is_padded(&a, &b) : is_padded(&b, &a)) ? MATCH_YES : MATCH_NO;
}
