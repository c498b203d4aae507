#include "record/write/compressor.h"

#define ZLIB_CONST
#include <zlib.h>

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define USUAL_MEMORY_LEVEL 8
#define CHUNK_BYTES 16384

struct compressor {
	z_stream stream;
	struct buffer out;
};

struct compressor *compressor_new(void)
{
	struct compressor *compressor = calloc(1, sizeof(*compressor));

	if (compressor &&
	    deflateInit2(&compressor->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
			 USUAL_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK)
		return compressor;
	free(compressor);
	return NULL;
}

void compressor_free(struct compressor *compressor)
{
	if (!compressor)
		return;
	deflateEnd(&compressor->stream);
	buffer_free(&compressor->out);
	free(compressor);
}

const struct buffer *compressor_add(struct compressor *compressor, const struct buffer *text,
				    bool is_last)
{
	z_stream *stream = &compressor->stream;
	char chunk[CHUNK_BYTES];

	if (text->failed || (!text->bytes.count && !is_last))
		return text;
	buffer_clear(&compressor->out);
	stream->next_in = (const Bytef *)text->bytes.items;
	stream->avail_in = (uInt)text->bytes.count;
	do {
		stream->next_out = (Bytef *)chunk;
		stream->avail_out = sizeof(chunk);
		deflate(stream, is_last ? Z_FINISH : Z_SYNC_FLUSH);
		buffer_add(&compressor->out, chunk, sizeof(chunk) - stream->avail_out);
	} while (!stream->avail_out);
	return &compressor->out;
}
