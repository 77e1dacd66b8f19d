/* The loop of tile_i8_avx2.c:
 *
 *     void weft_crossed_sums_avx2(const void *a, const void *b, int64_t pairs, __m256i sums[4][2])
 *
 * sums = the sum of (A[p] + B[p + 1]) . (A[p + 1] + B[p]) over `pairs` >= 1 pairs of steps, from packed panels.
 *
 *   ymm0-7    the sums          ymm10, ymm11   a row of A, broadcast, at steps p and p + 1
 *   ymm8-9    the two factors   ymm12-15       B at step p, and then at step p + 1 */
#include "kernels/x86_64/asm.inc"

#define A %rdi
#define B %rsi
#define SUMS %rcx
#define AT %rdx /* counts up to zero, in bytes of A */
#define A_STEP 16
#define B_STEP 64

.macro row number, left, right
    vpbroadcastd 4 * \number(A, AT), %ymm10
    vpbroadcastd 4 * \number + A_STEP(A, AT), %ymm11
    vpaddw %ymm10, %ymm14, %ymm8
    vpaddw %ymm11, %ymm12, %ymm9
    vpmaddwd %ymm8, %ymm9, %ymm8
    vpaddw %ymm10, %ymm15, %ymm10
    vpaddw %ymm11, %ymm13, %ymm11
    vpaddd %ymm8, \left, \left
    vpmaddwd %ymm10, %ymm11, %ymm10
    vpaddd %ymm10, \right, \right
.endm

function weft_crossed_sums_avx2
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
        vpxor %xmm\number, %xmm\number, %xmm\number
    .endr
    shl $5, AT
    add AT, A
    lea (B, AT, 4), B
    neg AT
    .p2align 6
1:  vmovdqu (B, AT, 4), %ymm12
    vmovdqu B_STEP(B, AT, 4), %ymm14
    vmovdqu 32(B, AT, 4), %ymm13
    vmovdqu 32 + B_STEP(B, AT, 4), %ymm15
    row 0, %ymm0, %ymm1
    row 1, %ymm2, %ymm3
    row 2, %ymm4, %ymm5
    row 3, %ymm6, %ymm7
    add $2 * A_STEP, AT
    jnz 1b
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
        vmovdqu %ymm\number, 32 * \number(SUMS)
    .endr
    ret
end_function weft_crossed_sums_avx2
