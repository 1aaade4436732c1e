#include "src/formats/radio/parity.h"

#include <isa-l/erasure_code.h>
#include <string.h>

enum { TABLE_SIZE = 32 }; /* for each factor */

void shard_set(Shard *shard, const Payload *payload)
{
    *shard = (Shard){{(uint8_t)payload->size}};
    memcpy(shard->bytes + 1, payload->bytes, payload->size);
}

static uint8_t factor(int parity, int packet)
{
    return gf_inv((MAX_BLOCK + parity) ^ packet);
}

static void combine(uint8_t *sum, uint8_t *factors, uint8_t **terms, int count, size_t size)
{
    uint8_t tables[TABLE_SIZE * (MAX_BLOCK + 1)];
    ec_init_tables(count, 1, factors, tables);
    ec_encode_data((int)size, count, 1, tables, terms, &sum);
}

void parity_make(uint8_t *parity, int index, Shard *block, int count, size_t size)
{
    uint8_t factors[MAX_BLOCK], *terms[MAX_BLOCK];
    for (int i = 0; i < count; i++) {
        factors[i] = factor(index, i);
        terms[i] = block[i].bytes;
    }
    combine(parity, factors, terms, count, size);
}

/* Taking the packets that came out of each parity leaves as many equations as there are losses. */
bool parity_recover(Shard shards[256], bool has[256], int count, size_t size)
{
    int lost[MAX_BLOCK], rows[MAX_PARITY], losses = 0, parities = 0;
    for (int i = 0; i < count; i++)
        if (!has[i])
            lost[losses++] = i;
    for (int i = 0; i < MAX_PARITY; i++)
        if (has[MAX_BLOCK + i])
            rows[parities++] = i;
    if (losses > parities || losses == 0)
        return losses == 0;
    Shard rests[MAX_PARITY];
    uint8_t matrix[MAX_PARITY * MAX_PARITY], inverse[sizeof matrix], *terms[MAX_PARITY];
    for (int i = 0; i < losses; i++)
        shards[lost[i]] = (Shard){0};
    for (int row = 0; row < losses; row++) {
        parity_make(terms[row] = rests[row].bytes, rows[row], shards, count, size);
        for (size_t i = 0; i < size; i++)
            rests[row].bytes[i] ^= shards[MAX_BLOCK + rows[row]].bytes[i];
        for (int i = 0; i < losses; i++)
            matrix[row * losses + i] = factor(rows[row], lost[i]);
    }
    gf_invert_matrix(matrix, inverse, losses);
    for (int i = 0; i < losses; i++) {
        combine(shards[lost[i]].bytes, inverse + i * losses, terms, losses, size);
        has[lost[i]] = true;
    }
    return true;
}
