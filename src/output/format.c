#include "output/format.h"

const struct format *const formats[] = { &format_table,	     &format_json,     &format_csv,
					 &format_prometheus, &format_perfetto, NULL };

const struct format *format_find(const char *name)
{
	const struct format *const *format = formats;

	while (*format && strcmp((*format)->name, name) != 0)
		format++;
	return *format;
}

void writer_skip(struct writer *writer, const struct sample *sample)
{
	if (writer->options.events || writer->format->takes_baseline)
		writer_sample(writer, sample);
	else
		writer->out.failed |= backlog_keep(&writer->backlog, sample) != 0;
}

void writer_sample(struct writer *writer, const struct sample *sample)
{
	const struct format *format = writer->format;
	struct sample whole;

	if (writer->options.events) {
		format->events(writer, sample);
	} else if (format->takes_baseline) {
		format->sample(writer, sample);
	} else if (sample->baseline) {
		writer->out.failed |= backlog_keep(&writer->backlog, sample) != 0;
		return;
	} else if (backlog_attach(&writer->backlog, sample, &whole)) {
		writer->out.failed = true;
	} else {
		format->sample(writer, &whole);
	}
	writer->samples++;
}

void writer_end(struct writer *writer)
{
	if (writer->format && writer->format->end)
		writer->format->end(writer);
	writer->format = NULL;
}

void writer_free(struct writer *writer)
{
	writer_end(writer);
	buffer_free(&writer->out);
	vec_free(&writer->processes);
	vec_free(&writer->peers);
	backlog_free(&writer->backlog);
}
