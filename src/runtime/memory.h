/* Every allocation that Weft makes. All blocks are aligned to 64 bytes and start out undefined. */
#ifndef WEFT_MEMORY_H
#define WEFT_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

/* For plans and other lasting things; large blocks ask for huge pages. NULL when memory is short. */
void *weft_allocate(size_t bytes);
void weft_free(void *block);

/* A thread has two scratch blocks, so that the one which starts a job can lend the second to all who work on it. */
typedef enum weft_scratch_kind { WEFT_SCRATCH_OWN, WEFT_SCRATCH_LENT, WEFT_SCRATCH_KINDS } weft_scratch_kind;

/* This thread's block, valid until it asks for that kind again, and freed when it ends. NULL when memory is short. */
void *weft_scratch(weft_scratch_kind kind, size_t bytes);

/* One static block for BLAS calls, which have no way to report that memory is short. Callers take turns. */
enum { WEFT_RESERVE_BYTES = 512 << 10 };
void *weft_reserve_acquire(void);
void weft_reserve_release(void);

/* Zeroed pages straight from the system, so that an ended thread leaves nothing behind in malloc's arenas. */
typedef struct weft_pages {
    void *start; /* NULL when memory is short */
    size_t bytes;
} weft_pages;

weft_pages weft_map(size_t bytes);
void weft_unmap(weft_pages *pages);

/* Whether code that does not survive a failed allocation may run. */
bool weft_memory_is_plentiful(void);

/* ---- For tests ---- */

/* Lets `skip` more allocations succeed and fails the `count` after them; (0, 0) ends that. Blocks, scratch that has
 * to grow and new workers all count. Returns how many failed since the previous call. */
long weft_fail_allocations(long skip, long count);

/* Counts one allocation, and says whether it is to go ahead. */
bool weft_allocation_allowed(void);

/* Blocks from weft_allocate that are not yet freed, and bytes that all threads hold as scratch and state. */
long weft_live_blocks(void);
size_t weft_mapped_bytes(void);

/* Frees this thread's scratch, so that its next call has to allocate. */
void weft_release_scratch(void);

#endif
