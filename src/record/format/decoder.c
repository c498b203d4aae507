/*
 * Splits the input into lines, checks each line's checksum and number, and hands the sound ones to
 * the decoder of their host (host_decoder.c). A frame line says only what has changed, so decoding
 * must begin at a header. After a damaged line, values that "are as they last were" count as
 * unknown until a frame states them again.
 *
 * A frame's position_ns leaves the decoder as the time that has been recorded since the decoder
 * began: frames at t = 500 s, 501 s and 503 s get 0 s, 1 s and 3 s. record/read/timeline.c then
 * ties that to the wall clock.
 */
#include "record/format/decoder.h"
#include "record/format/private.h"
#include "util/name_index.h"
#include "util/text.h"

#include <stdio.h>
#include <unistd.h>

#define READ_BYTES 65536
#define IDLE_BYTES 3072 /* enough for a usual frame */
#define MOST_BANNER_BYTES (1 << 20)

/* A torn line, and a farewell from ssh, may end a recording. */
#define MOST_TRAILING_LINES 2

/* Where the header does not count the hosts: how long after one the next may still begin. */
#define LATE_HOST_NS (15 * NS_PER_S)

#define GOT_NOTHING 1

#define WHAT_IT_IS "Make one with --record. Only UTF-8 is read, plain or in a gzip file"

struct decoder {
	struct decoder_config config;
	struct filter filter;
	struct buffer input;
	size_t taken;	 /* The bytes of input that have been decoded. */
	size_t searched; /* The bytes after those that are known to hold no newline. */
	uint64_t offset; /* Where input's first byte lies in the file. */
	bool input_ended, has_header;

	uint64_t line;	 /* The lines of the file so far. */
	uint64_t number; /* The "n" of the last sound line. */
	size_t banner_bytes;
	uint32_t file; /* See decoder_file. */
	struct segment_mark mark;
	bool follows_on; /* This segment continues the last one without a gap. */
	struct expectations expect;
	size_t listed_hosts;
	/* Lines without a checksum are damage, unless they end the recording. */
	uint64_t junk_line, junk_count;
	uint64_t damage_count;
	char damage[224]; /* Describes the first damaged line. */
	bool lost_descriptions;

	VEC(struct host_decoder) hosts; /* One for each name, across joined recordings. */
	struct name_index by_name;
	VEC(uint32_t) by_number; /* For each "h" of this recording, 1 + its index in hosts. */
	char recorded_name[HOST_NAME_SIZE], shown_name[HOST_NAME_SIZE]; /* See decoder_rename. */
	size_t counters;
	char *problem; /* The last frame borrows this text. */
	int64_t position_ns;
	int64_t at_ns; /* The "at" of the last frame, or -1. */
	int64_t newest_host_ns;
	bool remote, past_start;
	bool filter_is_met;
	strings devices; /* The devices that were seen before the filter was met. */
	size_t admitted;
};

struct decoder *decoder_new(const struct decoder_config *config)
{
	struct decoder *decoder = allocated(calloc(1, sizeof(*decoder)));

	decoder->config = *config;
	if (config->filter)
		filter_copy(&decoder->filter, config->filter);
	return decoder;
}

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;
	vec_each (host, &decoder->hosts)
		host_decoder_reset(host);
	vec_free(&decoder->hosts);
	vec_free(&decoder->by_number);
	name_index_free(&decoder->by_name);
	strings_free(&decoder->devices);
	filter_free(&decoder->filter);
	buffer_free(&decoder->input);
	free(decoder->problem);
	free(decoder);
}

uint64_t decoder_offset(const struct decoder *decoder)
{
	return decoder->offset + decoder->taken;
}

bool decoder_begin_input(struct decoder *decoder)
{
	bool held_something = decoder->has_header || decoder->line > 1;

	buffer_clear(&decoder->input);
	decoder->taken = decoder->searched = decoder->banner_bytes = 0;
	decoder->offset = decoder->line = decoder->junk_count = decoder->damage_count = 0;
	decoder->input_ended = decoder->has_header = false;
	*decoder->recorded_name = '\0';
	return held_something;
}

void decoder_rename(struct decoder *decoder, const char *recorded, const char *shown)
{
	text_copy(decoder->recorded_name, sizeof(decoder->recorded_name), recorded);
	text_copy(decoder->shown_name, sizeof(decoder->shown_name), shown);
}

uint32_t decoder_file(const struct decoder *decoder)
{
	return decoder->file;
}

struct segment_mark decoder_mark(const struct decoder *decoder)
{
	return decoder->mark;
}

void decoder_add(struct decoder *decoder, const char *bytes, size_t length)
{
	decoder->offset += decoder->taken;
	buffer_consume(&decoder->input, decoder->taken);
	decoder->taken = 0;
	buffer_add(&decoder->input, bytes, length);
	decoder->input_ended |= !length;
}

bool decoder_saw_nothing(const struct decoder *decoder)
{
	return decoder->input_ended && !decoder->has_header;
}

int decoder_fill(struct decoder *decoder, int fd)
{
	char bytes[READ_BYTES];
	ssize_t length = read(fd, bytes, sizeof(bytes));

	if (length < 0)
		return errno == EINTR || errno == EAGAIN ? 0 : -errno;
	decoder_add(decoder, bytes, length);
	return 0;
}

bool decoder_knows_all_hosts(const struct decoder *decoder)
{
	if (decoder->config.joined)
		return false;
	if (decoder->listed_hosts && decoder->hosts.count >= decoder->listed_hosts)
		return true;
	if (!decoder->remote)
		return decoder->past_start;
	return decoder->position_ns - decoder->newest_host_ns >= LATE_HOST_NS;
}

static void doubt_values(struct decoder *decoder)
{
	vec_each (host, &decoder->hosts)
		host_decoder_doubt_values(host);
}

static void note_damage(struct decoder *decoder, uint64_t line, const char *reason)
{
	if (!decoder->damage_count++)
		snprintf(decoder->damage, sizeof(decoder->damage), "line %llu is damaged: %.180s",
			 (unsigned long long)line, reason);
	doubt_values(decoder);
}

int decoder_damage(const struct decoder *decoder, struct error *error)
{
	if (!decoder->damage_count)
		return 0;
	return error_set(error, -EBADMSG, "%s. %s%s", decoder->damage,
			 decoder->damage_count > 1 ? "Later lines are too; the sound ones were read"
						   : "The rest was read",
			 decoder->lost_descriptions
				 ? ", but a port or a host is left out from where "
				   "its description is lost to where it is repeated, if it is"
				 : "");
}

static void begin_recording(struct decoder *decoder, struct segment_mark mark)
{
	decoder->follows_on =
		mark.run && mark.run == decoder->mark.run && mark.part == decoder->mark.part + 1;
	decoder->mark = mark;
	decoder->has_header = true;
	decoder->expect = (struct expectations){ 0 };
	decoder->listed_hosts = decoder->by_number.count = 0;
	decoder->number = decoder->junk_count = 0;
	if (decoder->follows_on)
		return;
	decoder->remote = false;
	decoder->file++;
	decoder->at_ns = -1;
}

static struct expectations read_expectations(const struct json *line, struct expectations usual)
{
	return (struct expectations){
		(unsigned int)line_number(json_member(line, "expect_ports"), usual.ports),
		(double)line_number(json_member(line, "expect_mbps"), llround(usual.gbps * 1e3)) /
			1e3,
		(unsigned int)line_number(json_member(line, "expect_gpus"), usual.gpus)
	};
}

static int take_header(struct decoder *decoder, const struct json *line, bool is_sound,
		       struct error *why)
{
	int64_t version = line_number(json_member(line, "version"), -1);
	struct segment_mark mark = { (uint64_t)line_number(json_member(line, "run"), 0),
				     (uint64_t)line_number(json_member(line, "part"), 0),
				     line_number(json_member(line, "began"), 0) };

	if (version != RECORDING_VERSION)
		return error_set(
			why, -EPROTO,
			"this recording has format version %lld, and rdmatop " RDMATOP_RELEASE
			" reads version %d: %s",
			(long long)version, RECORDING_VERSION,
			version > RECORDING_VERSION ? "use a newer rdmatop"
						    : "the header is damaged");
	begin_recording(decoder, is_sound ? mark : (struct segment_mark){ 0 });
	if (!is_sound)
		return GOT_NOTHING;
	decoder->expect = read_expectations(line, decoder->expect);
	decoder->listed_hosts = (size_t)line_number(json_member(line, "hosts"), 0);
	decoder->remote |= decoder->listed_hosts > 0;
	return GOT_NOTHING;
}

/* The host that a line's "h" stands for, or NULL. */
static struct host_decoder *host_of(const struct decoder *decoder, size_t number)
{
	if (number >= decoder->by_number.count || !decoder->by_number.items[number])
		return NULL;
	return &decoder->hosts.items[decoder->by_number.items[number] - 1];
}

/* The number of hosts if there is none of that name. A host may have been renamed since. */
static uint32_t index_of(const struct decoder *decoder, const char *name)
{
	uint32_t index = name_index_find(&decoder->by_name, name);

	return index != NOT_INDEXED && text_same(decoder->hosts.items[index].host.name, name)
		       ? index
		       : (uint32_t)decoder->hosts.count;
}

/* former is the name that the host had in the segment before, or NULL. */
static int introduce(struct decoder *decoder, size_t number, const char *name, const char *former,
		     struct error *why)
{
	struct host_decoder fresh = { .host.replayed = true };
	uint32_t index;

	if (*decoder->recorded_name && !strcmp(name, decoder->recorded_name))
		name = decoder->shown_name;
	text_copy(fresh.host.name, sizeof(fresh.host.name), name);
	index = index_of(decoder, fresh.host.name);
	if (former && index == decoder->hosts.count)
		index = index_of(decoder, former);
	if (MAX(number, index) >= decoder->config.most_hosts)
		return error_set(why, -E2BIG, "there are more than %zu hosts",
				 decoder->config.most_hosts);
	if (index < decoder->hosts.count)
		memcpy(decoder->hosts.items[index].host.name, fresh.host.name, HOST_NAME_SIZE);
	if (index == decoder->hosts.count) {
		fresh.host.index = index;
		decoder->newest_host_ns = decoder->position_ns;
		vec_push(&decoder->hosts, fresh);
	}
	name_index_set(&decoder->by_name, fresh.host.name, index);
	*vec_at(&decoder->by_number, number) = 1 + index;
	return 0;
}

static int take_host(struct decoder *decoder, const struct json *line, size_t number,
		     struct frame *frame, struct error *why)
{
	const char *name = json_text(json_member(line, "name"));
	const char *problem = json_text(json_member(line, "problem"));
	struct host_decoder *host;
	int err;

	if (!name)
		return error_set(why, -EBADMSG, "a host has no name");
	err = introduce(decoder, number, name, json_text(json_member(line, "was")), why);
	if (err)
		return err;
	host = host_of(decoder, number);
	if (decoder->follows_on && host->live && !problem &&
	    json_is(json_member(line, "continues"), VALUE_TRUE)) {
		/* All is said again, so the damage to an earlier segment ends here. */
		host->damaged = false;
		host->doubtful_until_ns = 0;
		return GOT_NOTHING;
	}
	decoder->counters -= host->counters;
	host_decoder_reset(host);
	host->joins += json_is(json_member(line, "joins"), VALUE_TRUE);
	host->expect = read_expectations(line, decoder->expect);
	host->host.epoch++;
	host->host.demo = text_same(json_text(json_member(line, "source")), "demo");
	host->live = !problem;
	if (!problem)
		return GOT_NOTHING;
	free(decoder->problem);
	frame->problem = decoder->problem = allocated(strndup(problem, sizeof(why->text)));
	frame->is_before_first = json_is(json_member(line, "before_first"), VALUE_TRUE);
	frame->host = host->host;
	frame->wall_ns = line_number(json_member(line, "wall"), 0);
	decoder->remote = true;
	return 0;
}

/* As with a live run, an item of -d that matches nothing at the start is an error. */
static int check_filter(struct decoder *decoder, bool for_good, struct error *why)
{
	int err;

	if (decoder->filter_is_met || !decoder->filter.items.count || !decoder->devices.count)
		return 0;
	err = filter_check(&decoder->filter, decoder->admitted, &decoder->devices, why);
	decoder->filter_is_met = !err;
	return for_good ? err : 0;
}

static void note_devices(struct decoder *decoder, const struct host_decoder *host)
{
	vec_each (port, &host->ports) {
		const char *device = port->entity->text[PORT_DEVICE];

		if (!kinds[port->entity->kind].filtered)
			continue;
		decoder->admitted += port->admitted;
		if (!strings_contain(&decoder->devices, device))
			strings_add(&decoder->devices, device);
	}
}

/* Hosts' own clocks cannot be compared, so without a shared one each goes on from where it was. */
static void advance(struct decoder *decoder, struct host_decoder *host, int64_t at_ns,
		    int64_t own_step_ns)
{
	int64_t position_ns = decoder->position_ns;

	if (at_ns < 0 && host->frames > 1)
		position_ns = host->position_ns + own_step_ns;
	else if (decoder->at_ns >= 0 && at_ns > decoder->at_ns)
		position_ns += at_ns - decoder->at_ns;
	host->position_ns = MIN(position_ns, INT64_MAX / 2);
	decoder->position_ns = MAX(decoder->position_ns, host->position_ns);
	decoder->at_ns = at_ns;
}

static int take_frame(struct decoder *decoder, struct host_decoder *host, const struct json *line,
		      struct frame *frame, struct error *why)
{
	const struct json *at = json_member(line, "at");
	int64_t before_ns = host->time_ns;
	int err;

	err = host_decoder_read_frame(host, line, frame, why);
	if (err)
		return err;
	advance(decoder, host, line_number(at, -1), frame->time_ns - before_ns);
	decoder->remote |= at != NULL;
	decoder->past_start |= host->frames > 1;
	decoder->lost_descriptions |= frame->partial;
	if (!decoder->damage_count && json_is(json_member(line, "doubtful"), VALUE_TRUE)) {
		snprintf(decoder->damage, sizeof(decoder->damage),
			 "what %.100s sent was damaged before line %llu", frame->host.name,
			 (unsigned long long)decoder->line);
		decoder->damage_count++;
	}
	if (!decoder->filter_is_met && decoder->filter.items.count)
		note_devices(decoder, host);
	return check_filter(decoder, decoder_knows_all_hosts(decoder), why);
}

static int take_port(struct decoder *decoder, struct host_decoder *host, const struct json *line,
		     struct frame *frame, struct error *why)
{
	int err = host_decoder_add_port(host, line, &decoder->filter, why);

	return err ? err : GOT_NOTHING;
}

static int take_qp_snapshot(struct decoder *decoder, struct host_decoder *host,
			    const struct json *line, struct frame *frame, struct error *why)
{
	int err = host_decoder_add_qp_snapshot(host, line, why);

	return err ? err : GOT_NOTHING;
}

static int take_saved_state(struct decoder *decoder, struct host_decoder *host,
			    const struct json *line, struct frame *frame, struct error *why)
{
	int err = state_line_read(&host->saved, line);

	host->has_saved_state = !err;
	return err ? error_set(why, err, "a line of saved state is malformed") : GOT_NOTHING;
}

static int take_command(struct decoder *decoder, struct host_decoder *host, const struct json *line,
			struct frame *frame, struct error *why)
{
	int err = command_line_read(&host->command, line);

	host->has_command = !err;
	return err ? error_set(why, err, "a command is malformed") : GOT_NOTHING;
}

/* The lines that are about a host that can be read. A later release may add any others. */
static const struct line_type {
	const char *name;
	int (*take)(struct decoder *decoder, struct host_decoder *host, const struct json *line,
		    struct frame *frame, struct error *why);
} line_types[] = { { "frame", take_frame },	   { "port", take_port },
		   { "gpu", take_port },	   { "census", take_qp_snapshot },
		   { "memory", take_saved_state }, { "command", take_command } };

static int take_part(struct decoder *decoder, const struct line_type *type,
		     struct host_decoder *host, const struct json *line, struct frame *frame,
		     struct error *why)
{
	int err;

	if (!host || !host->live) {
		decoder->lost_descriptions = true;
		return error_set(why, -EBADMSG, "its host has not been introduced");
	}
	decoder->counters -= host->counters;
	err = type->take(decoder, host, line, frame, why);
	decoder->counters += host->counters;
	if (decoder->counters > RECORDING_MOST_COUNTERS_IN_ALL)
		return error_set(why, -E2BIG, "there are more than %d counters in all",
				 RECORDING_MOST_COUNTERS_IN_ALL);
	return err;
}

static int take_object(struct decoder *decoder, const struct json *line, struct frame *frame,
		       struct error *why)
{
	const char *name = json_text(json_member(line, "type"));
	size_t number = (size_t)line_number(json_member(line, "h"), -1);
	struct host_decoder *host = host_of(decoder, number);
	bool introduces =
		text_same(name, "host") || (text_same(name, "host_again") && !(host && host->live));

	frame_clear(frame);
	if (!name || (introduces && number == SIZE_MAX))
		return error_set(why, -EBADMSG, "it has no type or no host");
	if (introduces)
		return take_host(decoder, line, number, frame, why);
	array_each (type, line_types)
		if (!strcmp(name, type->name))
			return take_part(decoder, type, host, line, frame, why);
	return GOT_NOTHING;
}

/* A joined recording may have lost its header. Its frames must not pass for the last one's. */
static bool begins_another(const struct decoder *decoder, const struct json *line, uint64_t number)
{
	const struct host_decoder *first = host_of(decoder, 0);

	return number == 2 && decoder->number >= 2 && first &&
	       text_same(json_text(json_member(line, "type")), "host") &&
	       !text_same(json_text(json_member(line, "name")), first->host.name);
}

/* Check that no line is missing before this one. Returns true if the line is to be used. */
static bool check_order(struct decoder *decoder, const struct json *line)
{
	uint64_t number = (uint64_t)line_number(json_member(line, "n"), 0);
	uint64_t expected = decoder->number + 1;

	if (decoder->junk_count)
		note_damage(decoder, decoder->junk_line,
			    "it is cut short, or no part of a recording");
	else if (number != expected && !decoder->damage_count)
		note_damage(decoder, decoder->line,
			    number > expected ? "lines are missing before it"
					      : "it is repeated or out of order");
	decoder->junk_count = 0;
	if (begins_another(decoder, line, number)) {
		begin_recording(decoder, (struct segment_mark){ 0 });
		expected = number;
	}
	if (number < expected)
		return false;
	if (number > expected)
		doubt_values(decoder);
	if (decoder->hosts.count == 1)
		decoder->hosts.items->lost += number - expected;
	decoder->number = number;
	return true;
}

/* Returns 0, and leaves no root after a syntax error; or -E2BIG. */
static int parse(struct json_tree *tree, const char *text, size_t length, struct error *why)
{
	if (json_tree_read(tree, text, length, RECORDING_MOST_VALUES) == -E2BIG)
		return error_set(why, -E2BIG, "it has more than %d values", RECORDING_MOST_VALUES);
	return 0;
}

static int take_json(struct decoder *decoder, const char *text, size_t length, enum line_seal seal,
		     bool is_header, struct frame *frame, struct error *error)
{
	struct json_tree tree = { NULL };
	struct error why;
	int err = is_header || seal == LINE_SOUND ? parse(&tree, text, length, &why) : 0;
	const struct json *line = tree.root;

	/* A newer version is reported as such, whatever it does about seals. */
	if (!err && line && is_header)
		err = take_header(decoder, line, seal == LINE_SOUND, &why);
	if (err >= 0 && seal != LINE_SOUND)
		err = error_set(&why, -EBADMSG, "its checksum is wrong");
	else if (err >= 0 && !line)
		err = error_set(&why, -EBADMSG, "it is no valid JSON");
	if (err >= 0 && check_order(decoder, line) && !is_header)
		err = take_object(decoder, line, frame, &why);
	else if (err >= 0)
		err = GOT_NOTHING;
	json_tree_free(&tree);
	if (err == -EBADMSG) {
		note_damage(decoder, decoder->line, why.text);
		return GOT_NOTHING;
	}
	if (err == -E2BIG)
		return error_set(error, err, "line %llu is past a limit: %s",
				 (unsigned long long)decoder->line, why.text);

	return err < 0 ? error_set(error, err, "%s", why.text) : err;
}

static int take_line(struct decoder *decoder, const char *text, size_t length, struct frame *frame,
		     struct error *error)
{
	const char *header;
	enum line_seal seal;

	decoder->line++;
	decoder->banner_bytes += decoder->has_header ? 0 : length + 1;
	while (length && strchr(" \t\r", text[length - 1]))
		length--;
	seal = line_check(text, length);
	/* A header may follow a BOM, or the torn last line of the recording before it. */
	header = memmem(text, seal == LINE_SOUND ? MIN(length, strlen(RECORDING_MARK)) : length,
			RECORDING_MARK, strlen(RECORDING_MARK));
	if (header) {
		enum line_seal own = line_check(header, text + length - header);

		if (own != LINE_UNSEALED || text[length - 1] == '}')
			return take_json(decoder, header, text + length - header, own, true, frame,
					 error);
	}
	if (!length)
		return GOT_NOTHING;
	if (!decoder->has_header)
		return wrong_format_line(text, length, error) ? -EPROTO : GOT_NOTHING;
	if (seal != LINE_UNSEALED)
		return take_json(decoder, text, length, seal, false, frame, error);
	if (!decoder->junk_count++)
		decoder->junk_line = decoder->line;
	return GOT_NOTHING;
}

static int finish(struct decoder *decoder, struct error *error)
{
	int err;

	if (!decoder->has_header)
		return error_set(
			error, -EPROTO,
			decoder->line
				? "this is no recording: it has no rdmatop header. " WHAT_IT_IS
				: "it is empty");
	if (decoder->junk_count > MOST_TRAILING_LINES)
		note_damage(decoder, decoder->junk_line,
			    "it and the lines after it are no part of a recording");
	err = check_filter(decoder, true, error);
	if (!err)
		err = decoder_damage(decoder, error);
	return err ? err : -ENODATA;
}

/* Thousands of hosts each have a decoder, which is idle nearly all the time. */
static int await_input(struct decoder *decoder)
{
	if (decoder->taken == decoder->input.bytes.count &&
	    decoder->input.bytes.capacity > IDLE_BYTES) {
		buffer_free(&decoder->input);
		decoder->offset += decoder->taken;
		decoder->taken = 0;
	}
	return -EAGAIN;
}

int decoder_next(struct decoder *decoder, struct frame *frame, struct error *error)
{
	int status = GOT_NOTHING;

	while (status == GOT_NOTHING) {
		size_t left = decoder->input.bytes.count - decoder->taken;
		const char *text = left ? decoder->input.bytes.items + decoder->taken : "";
		const char *end = memchr(text + decoder->searched, '\n', left - decoder->searched);
		size_t length = end ? (size_t)(end - text) : left;

		if (!decoder->has_header && decoder->banner_bytes + length > MOST_BANNER_BYTES)
			return error_set(error, -EPROTO,
					 "this is no recording: its first megabyte has no rdmatop "
					 "header. " WHAT_IT_IS);
		if (length > RECORDING_MOST_LINE_BYTES)
			return error_set(error, -E2BIG,
					 "line %llu is past a limit: it is longer than %d MiB",
					 (unsigned long long)decoder->line + 1,
					 RECORDING_MOST_LINE_BYTES >> 20);
		decoder->searched = end ? 0 : left;
		if (!end && !decoder->input_ended)
			return await_input(decoder);
		if (!left)
			return finish(decoder, error);
		decoder->searched = 0;
		decoder->taken += length + (end != NULL);
		status = take_line(decoder, text, length, frame, error);
	}
	frame->position_ns = decoder->position_ns;
	frame->file = decoder->file + (status ? 0 : decoder->hosts.items[frame->host.index].joins);
	frame->host.remote = decoder->remote;
	frame->listed_hosts = decoder->listed_hosts;
	return status;
}
