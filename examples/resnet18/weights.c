#include "weights.h"

#include <cjson/cJSON.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ADVICE "`make resnet18` prepares the weights"

weights open_weights(const char *path) {
    weights model = {read_file(path), NULL, 0};
    uint64_t length;
    if (model.source.size <= sizeof length || model.source.bytes[sizeof length] != '{') {
        fail("%s: not a safetensors file; " ADVICE, path);
    }
    memcpy(&length, model.source.bytes, sizeof length);
    if (length > model.source.size - sizeof length) fail("%s: the file is cut off in its index; " ADVICE, path);
    model.index = cJSON_ParseWithLength((const char *)model.source.bytes + sizeof length, length);
    model.data_start = sizeof length + length;
    if (!model.index) fail("%s: the index is damaged; " ADVICE, path);
    return model;
}

void close_weights(weights *model) {
    cJSON_Delete(model->index);
    free(model->source.bytes);
}

const float *find_tensor(const weights *model, const char *layer, const char *part, int64_t count) {
    const char *path = model->source.path;
    char name[128];
    snprintf(name, sizeof name, "%s.%s", layer, part);
    const cJSON *entry = cJSON_GetObjectItem(model->index, name);
    if (!entry) fail("%s: no tensor %s; " ADVICE, path, name);

    const char *type = cJSON_GetStringValue(cJSON_GetObjectItem(entry, "dtype"));
    const cJSON *offsets = cJSON_GetObjectItem(entry, "data_offsets");
    double start = model->data_start + cJSON_GetNumberValue(cJSON_GetArrayItem(offsets, 0));
    double end = model->data_start + cJSON_GetNumberValue(cJSON_GetArrayItem(offsets, 1));
    if (!type || strcmp(type, "F32") != 0 || end - start != 4.0 * count) {
        fail("%s: %s is not %lld fp32 values; " ADVICE, path, name, (long long)count);
    }
    if (start < model->data_start || fmod(start, 4) != 0) fail("%s: %s has a bad offset; " ADVICE, path, name);
    if (end > model->source.size) fail("%s: the file is cut off before the end of %s; " ADVICE, path, name);
    return (const float *)(model->source.bytes + (size_t)start);
}

char *find_text(const weights *model, const char *key) {
    char *text = cJSON_GetStringValue(cJSON_GetObjectItem(cJSON_GetObjectItem(model->index, "__metadata__"), key));
    if (!text) fail("%s: no %s in the metadata; " ADVICE, model->source.path, key);
    return text;
}
