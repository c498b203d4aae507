#include "prometheus/fleet.h"
#include "util/text.h"

#include <ctype.h>
#include <stdio.h>

struct prom_key prom_address_of(const char *instance)
{
	const char *colon = strrchr(instance, ':');
	bool has_port = colon && (colon == strchr(instance, ':') || colon[-1] == ']');
	struct prom_key address;

	snprintf(address.text, sizeof(address.text), "%.*s",
		 (int)(has_port ? (size_t)(colon - instance) : strlen(instance)), instance);
	return address;
}

static struct prom_key target_key(const char *instance, const char *host_label)
{
	size_t length = strnlen(instance, PROM_KEY_SIZE / 2),
	       more = strnlen(host_label, PROM_KEY_SIZE / 2 - 2);
	struct prom_key key;

	memcpy(key.text, instance, length);
	key.text[length] = '\n';
	memcpy(key.text + length + 1, host_label, more);
	key.text[length + 1 + more] = '\0';
	return key;
}

/* A name in small letters, or an IPv6 address without its brackets; or with `cut`, up to its domain
 * and with that dot. */
static struct prom_key name_key(const char *name, bool cut)
{
	struct prom_key key;
	bool has_brackets = *name == '[' && strchr(name, '\0')[-1] == ']';

	snprintf(key.text, sizeof(key.text) - 1, "%.*s", (int)strlen(name) - 2 * has_brackets,
		 name + has_brackets);
	for (char *c = key.text; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	if (cut && name[strspn(name, "0123456789.")])
		memcpy(key.text + strcspn(key.text, "."), ".", 2);
	return key;
}

uint32_t prom_fleet_find(const struct prom_fleet *fleet, const char *name)
{
	uint32_t host = name_index_find(&fleet->by_name, name_key(name, false).text);
	struct prom_key stem = name_key(name, true);

	if (host != NOT_INDEXED || !*name || strlen(name) >= HOST_NAME_SIZE)
		return host;
	if (strchr(name, '.') && name[strspn(name, "0123456789.")])
		*strchr(stem.text, '.') = '\0';
	return name_index_find(&fleet->by_name, stem.text);
}

uint32_t prom_fleet_add(struct prom_fleet *fleet, const char *name)
{
	uint32_t index = (uint32_t)fleet->hosts.count;
	struct prom_host *host = vec_at(&fleet->hosts, index);
	struct prom_key bare = prom_address_of(strchr(name, '@') ? strchr(name, '@') + 1 : name);

	text_copy(host->name, sizeof(host->name), name);
	array_each (exporter, host->exporter)
		*exporter = EXPORTER_NONE;
	name_index_set(&fleet->by_name, name_key(name, false).text, index);
	if (fleet->listed->count && prom_fleet_find(fleet, bare.text) == NOT_INDEXED)
		name_index_set(&fleet->by_name, name_key(bare.text, false).text, index);
	if (strchr(host->name, '.'))
		name_index_set(&fleet->by_name, name_key(host->name, true).text, index);
	return index;
}

const struct prom_target *prom_fleet_target_of(const struct prom_fleet *fleet, const char *instance,
					       const char *host_label)
{
	uint32_t index = name_index_find(&fleet->by_target, target_key(instance, host_label).text);

	return index == NOT_INDEXED ? NULL : &fleet->targets.items[index];
}

uint32_t prom_fleet_target_for(struct prom_fleet *fleet, const char *instance,
			       const char *host_label)
{
	uint32_t index = name_index_find(&fleet->by_target, target_key(instance, host_label).text);

	if (index == NOT_INDEXED) {
		index = (uint32_t)fleet->targets.count;
		vec_push(&fleet->targets, (struct prom_target){ allocated(strdup(instance)),
								allocated(strdup(host_label)) });
		name_index_set(&fleet->by_target, target_key(instance, host_label).text, index);
	}
	return index;
}

enum prom_part prom_host_part_of(const struct prom_host *host, enum prom_exporter_id exporter)
{
	enum prom_part part = 0;

	while (part < PART_COUNT && host->exporter[part] != exporter)
		part++;
	return part;
}

void prom_fleet_forget_jobs(struct prom_fleet *fleet)
{
	vec_each (job, &fleet->jobs) {
		free(job->name);
		strings_free(&job->instances);
	}
	vec_free(&fleet->jobs);
}

void prom_fleet_free(struct prom_fleet *fleet)
{
	vec_each (host, &fleet->hosts)
		vec_free(&host->targets);
	vec_each (target, &fleet->targets) {
		free(target->instance);
		free(target->host_label);
	}
	prom_fleet_forget_jobs(fleet);
	vec_free(&fleet->hosts);
	vec_free(&fleet->targets);
	strings_free(&fleet->portless);
	name_index_free(&fleet->by_name);
	name_index_free(&fleet->by_target);
	name_index_free(&fleet->by_address);
}
