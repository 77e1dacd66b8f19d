#ifndef CLASSIFY_NETWORK_H
#define CLASSIFY_NETWORK_H

#include "weights.h"

typedef struct network network;

network *create_network(const weights *model, int classes);
void run_network(const network *net, const float *input, float *logits);
void destroy_network(network *net);

#endif
