/* A call that notices a kernel breaking the calling convention. Each architecture has its own, in assembly. */
#ifndef WEFT_TEST_TRAMPOLINE_H
#define WEFT_TEST_TRAMPOLINE_H

#include "kernels/kernel.h"

/* Calls kernel(tile) with marks in every callee-saved register. Returns a bit for each mark that was lost. */
unsigned call_checking_registers(weft_tile_function *kernel, const weft_tile *tile);

#endif
