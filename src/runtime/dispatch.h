/* The choice of instruction set and kernel. */
#ifndef WEFT_DISPATCH_H
#define WEFT_DISPATCH_H

#include "kernels/kernel.h"

/* The best instruction set that this CPU runs, or the one that WEFT_ISA names. */
const weft_isa *weft_active_isa(void);

/* For tests and the bench; NULL goes back to the default. Plans keep the kernels that they were made with. */
void weft_select_isa(const weft_isa *isa);

bool weft_isa_usable(const weft_isa *isa);
bool weft_kernel_usable(const weft_kernel *kernel);

/* The active instruction set's main kernel for a type, or failing that a lesser set's. Never NULL. */
const weft_kernel *weft_main_kernel(weft_kernel_type type);

/* Among the tile shapes that sum exactly as the main kernel does, the one that covers m x n fastest. */
const weft_kernel *weft_kernel_for(weft_kernel_type type, int64_t m, int64_t n);

#endif
