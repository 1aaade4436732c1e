#include "src/formats/tags/cover.h"

#include <sodium.h>
#include <stdlib.h>

#include "src/codec/speechcodec.h"

/* The type, three sizes, and four numbers about the image, which may be 0 and are not kept. */
enum { FIELD = 4, BLOCK_FIELDS = 8 * FIELD, IMAGE_FIELDS = 4 * FIELD };
enum { MAX_DATA = SPEECHCODEC_MAX_PICTURE_SIZE - BLOCK_FIELDS - MAX_MEDIA_TYPE - MAX_DESCRIPTION };

void cover_clear(Cover *cover)
{
    free(cover->data);
    *cover = (Cover){0};
}

const Cover *cover_of(const Tags *tags)
{
    return tags && tags->cover && tags->cover->data ? tags->cover : NULL;
}

/* Taggers often get the media type wrong, so the two usual ones go by their signatures. */
static Text find_media_type(Text stated, Bytes data)
{
    if (data.size > 4 && memcmp(data.bytes, "\xFF\xD8\xFF", 3) == 0)
        return text_of("image/jpeg");
    if (data.size > 4 && memcmp(data.bytes, "\x89PNG", 4) == 0)
        return text_of("image/png");
    for (size_t i = 0; i < stated.size; i++)
        if (stated.start[i] <= ' ' || stated.start[i] > '~')
            return text_of("image/");
    return stated.size > 0 ? stated : text_of("image/");
}

void cover_offer(Tags *tags, uint32_t type, Text media_type, Text description, Bytes data)
{
    Cover *cover = tags->cover;
    const bool wanted = cover && !cover->is_final && data.size > 0 && data.size <= MAX_DATA &&
                        (!cover->data || (type == FRONT_COVER && cover->type != FRONT_COVER));
    uint8_t *copy = wanted ? malloc(data.size) : NULL;
    tags->lost_picture |= !copy || cover->data;
    if (!copy)
        return;
    free(cover->data);
    *cover = (Cover){.type = type, .data = memcpy(copy, data.bytes, data.size), .size = data.size};
    media_type = find_media_type(media_type, data);
    memcpy(cover->media_type, media_type.start,
           media_type.size < MAX_MEDIA_TYPE ? media_type.size : MAX_MEDIA_TYPE);
    description.size = description.size < MAX_DESCRIPTION ? description.size : MAX_DESCRIPTION;
    memcpy(cover->description, description.start, utf8_valid_size(description));
}

/* Takes a size and that many bytes, after `skipped` others. Those that are missing come out empty.
 */
static Text take_field(Bytes *rest, size_t skipped)
{
    const size_t start = skipped + FIELD;
    if (rest->size < start || get_be(rest->bytes + skipped, FIELD) > rest->size - start) {
        rest->size = 0;
        return text_of("");
    }
    const Text field = {(const char *)rest->bytes + start, get_be(rest->bytes + skipped, FIELD)};
    *rest = (Bytes){rest->bytes + start + field.size, rest->size - start - field.size};
    return field;
}

void cover_offer_block(Tags *tags, Bytes block)
{
    const uint32_t type = block.size >= FIELD ? (uint32_t)get_be(block.bytes, FIELD) : 0;
    const Text media_type = take_field(&block, FIELD), description = take_field(&block, 0),
               data = take_field(&block, IMAGE_FIELDS);
    cover_offer(tags, type, media_type, description,
                (Bytes){(const uint8_t *)data.start, data.size});
}

void cover_offer_comment(Tags *tags, Text base64)
{
    uint8_t *block = malloc(base64.size + 1);
    size_t size = 0;
    if (block && sodium_base642bin(block, base64.size, base64.start, base64.size, " \r\n", &size,
                                   NULL, sodium_base64_VARIANT_ORIGINAL) < 0)
        size = 0;
    cover_offer_block(tags, (Bytes){block, size});
    free(block);
}

static uint8_t *put_field(uint8_t *at, const void *bytes, size_t size)
{
    return put_bytes(put_be(at, size, FIELD), bytes, size);
}

uint8_t *cover_make_block(const Cover *cover, size_t *size)
{
    const size_t type_size = strlen(cover->media_type),
                 description_size = strlen(cover->description);
    uint8_t *block = calloc(1, *size = BLOCK_FIELDS + type_size + description_size + cover->size);
    if (!block)
        return NULL;
    uint8_t *at = put_field(put_be(block, cover->type, FIELD), cover->media_type, type_size);
    at = put_field(at, cover->description, description_size);
    put_field(at + IMAGE_FIELDS, cover->data, cover->size);
    return block;
}

char *cover_make_comment(const Cover *cover)
{
    static const char key[] = PICTURE_KEY "=";
    size_t size;
    uint8_t *block = cover_make_block(cover, &size);
    const size_t room = sodium_base64_encoded_len(size, sodium_base64_VARIANT_ORIGINAL);
    char *comment = block ? malloc(sizeof key + room) : NULL;
    if (comment)
        sodium_bin2base64(stpcpy(comment, key), room, block, size, sodium_base64_VARIANT_ORIGINAL);
    free(block);
    return comment;
}
