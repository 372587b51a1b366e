#include "jfr/constant_index.h"

#include "base/min_max.h"

enum { MOST_KEYS_FOR_EACH_CONSTANT = 8 };

bool constant_index_finish(ConstantIndex *index) {
    const uint64_t *keys = BUFFER_ITEMS(&index->keys, uint64_t);
    bool whole = !index->keys.failed && !index->offsets.failed;
    uint32_t count = whole ? constant_index_count(index) : 0;
    uint64_t least = UINT64_MAX, most = 0;
    for (uint32_t i = 0; i < count; i++) {
        least = MIN(least, keys[i]);
        most = MAX(most, keys[i]);
    }
    bool is_dense = (most - least) / MOST_KEYS_FOR_EACH_CONSTANT < count;
    uint32_t *dense = is_dense ? buffer_extend(&index->dense, (most - least + 1) * sizeof *dense) : NULL;
    index->least_key = least;
    whole = whole && (dense || !count || table_reserve(&index->sparse, count));
    for (uint32_t number = count; whole && number > 0; number--) {
        if (dense) {
            dense[keys[number - 1] - least] = number;
        } else {
            whole = table_put(&index->sparse, keys[number - 1], number);
        }
    }
    buffer_free(&index->keys);
    return whole;
}

void constant_index_free(ConstantIndex *index) {
    buffer_free(&index->offsets);
    buffer_free(&index->keys);
    buffer_free(&index->dense);
    table_free(&index->sparse);
}
