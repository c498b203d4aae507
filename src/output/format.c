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

void writer_sample(struct writer *writer, const struct sample *sample)
{
	if (sample->baseline && !writer->format->takes_baseline)
		return;
	writer->format->sample(writer, sample);
	writer->samples += !sample->baseline;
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
}
