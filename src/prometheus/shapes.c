#include "prometheus/shapes.h"
#include "counters/counters.h"
#include "util/text.h"

#include <search.h>

typedef const struct prom_quantity *quantity_ref;

static int compare_keys(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct prom_shape_key));
}

/* The order does not depend on that of the server's reply. */
static int by_origin_and_name(const void *left, const void *right)
{
	quantity_ref a = *(const quantity_ref *)left, b = *(const quantity_ref *)right;

	if ((a->meaning == MEANS_ATTR) != (b->meaning == MEANS_ATTR))
		return a->meaning == MEANS_ATTR ? -1 : 1;
	if (a->meaning == MEANS_ATTR)
		return COMPARE(a->attr, b->attr);
	return a->origin != b->origin ? COMPARE(a->origin, b->origin)
				      : strcmp(a->counter, b->counter);
}

static void add_fields(struct prom_shape *shape, const struct prom_window *window)
{
	struct entity *entity = shape->entity;
	VEC(quantity_ref) sorted = { 0 };

	for (uint32_t i = 0; i < window->quantities.count; i++)
		if (quantities_have(shape->key.quantities, i))
			vec_push(&sorted, &window->quantities.items[i]);
	vec_sort(&sorted, by_origin_and_name);
	vec_each (item, &sorted) {
		quantity_ref quantity = *item;
		bool is_attr = quantity->meaning == MEANS_ATTR;

		vec_push(&shape->fields,
			 (struct prom_field){ is_attr ? quantity->attr
						      : ATTR_COUNT +
								(uint32_t)entity->counters.count,
					      (uint32_t)(quantity - window->quantities.items) });
		if (!is_attr)
			entity_add(entity, quantity->origin, quantity->counter);
		entity_set(entity, entity->kind == KIND_GPU ? GPU_VENDOR : PORT_DRIVER,
			   prom_exporters[quantity->exporter].driver);
	}
	vec_free(&sorted);
}

static void apply(struct entity *entity, uint32_t number, const struct prom_window *window)
{
	const struct prom_description *description =
		number ? &window->descriptions.items[number - 1] : NULL;

	if (!description)
		return;
	entity->flags |= description->is_virtual ? PORT_IS_VIRTUAL : 0;
	entity_set_facts(entity, &description->facts);
	for (enum port_text i = 0; i < PORT_TEXT_COUNT; i++)
		entity_set(entity, i, description->text[i]);
}

/* The leading exporter comes last, and so has the last word. */
static void apply_all(struct entity *entity, const struct prom_shape_key *key,
		      const struct prom_window *window)
{
	for (enum prom_part part = PART_COUNT; part--;)
		apply(entity, key->descriptions[part], window);
	apply(entity, key->facts, window);
}

static struct entity *describe_host(const struct prom_shape_key *key,
				    const struct prom_window *window)
{
	struct entity *entity = allocated(host_description_new());

	if (key->gpu_count)
		entity_set_fact(entity, FACT_GPU_COUNT, units_integer(key->gpu_count).text);
	apply_all(entity, key, window);
	entity_set_fact(entity, FACT_EXPORTER, prom_exporters[key->exporter].name);
	entity_set_fact(
		entity, FACT_GPU_EXPORTER,
		key->gpu_exporter == EXPORTER_NONE ? NULL : prom_exporters[key->gpu_exporter].name);
	entity_set_fact(entity, FACT_SCRAPE_INTERVAL,
			units_trimmed(key->interval_ms / 1e3, 1).text);
	entity_set_fact(entity, FACT_NAMESAKES,
			key->namesakes ? units_integer(key->namesakes).text : NULL);
	return entity;
}

/* Some drivers count little or nothing, and a virtual function may be refused its adapter's errors.
 */
static unsigned int lacks_by_design(const struct entity *port)
{
	static const char *const drivers[] = { "siw", "qede", "usnic", "mana", "vmw_pvrdma" };

	array_each (driver, drivers)
		if (port->text[PORT_DRIVER] && text_after(port->text[PORT_DRIVER], *driver))
			return NEED_BYTES | NEED_ERRORS;
	return port->flags & PORT_IS_VIRTUAL ? NEED_ERRORS : 0;
}

static void name_missing_metrics(struct entity *port, unsigned int unmet)
{
	/* By the bits of enum prom_need. */
	static const char *const names[] = { "state", "speed", "bytes", "errors" };
	struct buffer list = { 0 };

	unmet &= ~lacks_by_design(port);
	for (size_t bit = 0; bit < ARRAY_SIZE(names); bit++)
		if (unmet >> bit & 1)
			buffer_printf(&list, "%s%s",
				      !list.bytes.count	 ? ""
				      : unmet >> bit > 1 ? ", "
							 : " or ",
				      names[bit]);
	entity_set_fact(port, FACT_MISSING_METRICS, buffer_string(&list));
	buffer_free(&list);
}

static void describe(struct prom_shape *shape, const struct prom_window *window)
{
	uint32_t place = shape->key.place;
	const struct prom_device *device = &window->devices.items[PLACE_DEVICE(place)];
	struct entity *entity =
		allocated(entity_new(PLACE_DEVICE(place) + 1, device->name, PLACE_NUMBER(place)));

	shape->entity = entity;
	entity->kind = device->kind;
	add_fields(shape, window);
	apply_all(entity, &shape->key, window);
	name_missing_metrics(entity, shape->key.unmet);
	if (entity->kind == KIND_GPU)
		entity->flags |= GPU_PLACE_IS_HIDDEN;
	else if (!entity->text[PORT_PCI_ADDRESS])
		entity->flags |= PORT_CARD_IS_UNKNOWN;
	shape->entity = allocated(entity_seal(entity));
}

const struct prom_shape *prom_shape_for(void **shapes, const struct prom_shape_key *key,
					const struct prom_window *window)
{
	struct prom_shape **known = tfind(key, shapes, compare_keys), *shape;

	if (known)
		return *known;
	shape = allocated(calloc(1, sizeof(*shape)));
	shape->key = *key;
	if (key->place == PLACE_OF_HOST)
		shape->entity = describe_host(key, window);
	else
		describe(shape, window);
	allocated(tsearch(shape, shapes, compare_keys));
	return shape;
}

static void free_shape(void *item)
{
	struct prom_shape *shape = item;

	entity_unref(shape->entity);
	vec_free(&shape->fields);
	free(shape);
}

void prom_shapes_free(void *shapes)
{
	tdestroy(shapes, free_shape);
}
