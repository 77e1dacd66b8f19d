/* The safetensors file that prepare.py writes: a length, a JSON index of that length, and the tensors. */
#ifndef CLASSIFY_WEIGHTS_H
#define CLASSIFY_WEIGHTS_H

#include "file.h"

#include <stdint.h>

typedef struct weights {
    file source;
    struct cJSON *index;
    size_t data_start;
} weights;

weights open_weights(const char *path);
void close_weights(weights *model);

/* The fp32 tensor "layer.part", which must have count values. */
const float *find_tensor(const weights *model, const char *layer, const char *part, int64_t count);

/* A string from the file's metadata, which the caller may cut up. */
char *find_text(const weights *model, const char *key);

#endif
