/* Packs bf16 and 8-bit operands. A block of values first becomes 32-bit elements in a small buffer, lying the same
 * way as in the source. From there the fp32 packer, which only moves bits, lays them out as panels.
 * The plain loops are for the compiler to vectorise. */
#include "kernels/vector/routines.h"
#include "kernels/vector/vec.h"

weft_packer VEC_NAME(weft_pack);

/* How values fill an element. */
typedef struct format {
    int value_size, interleave;
} format;

enum { STAGED = 2048, STAGED_STEPS = 8 };

/* The buffer, as fields of each width. */
typedef union staging {
    uint32_t whole[STAGED];
    uint16_t halves[2 * STAGED];
    uint8_t bytes[4 * STAGED];
} staging;

VEC_INLINE int64_t at_most(int64_t limit, int64_t x) { return x < limit ? x : limit; }

/* Value i of a run, as wide as its field of an element. */
VEC_INLINE uint32_t widened(format f, const uint8_t *from, int64_t i, uint8_t flip) {
    if (f.value_size == 1) return (uint16_t)(int8_t)(from[i] ^ flip);
    uint16_t bf16;
    memcpy(&bf16, from + 2 * i, sizeof bf16);
    return f.interleave == 1 ? (uint32_t)bf16 << 16 : bf16;
}

VEC_INLINE void set_field(format f, staging *restrict to, int64_t field, uint32_t value) {
    if (f.interleave == 1) to->whole[field] = value;
    if (f.interleave == 2) to->halves[field] = (uint16_t)value;
    if (f.interleave == 4) to->bytes[field] = (uint8_t)value;
}

/* Values that lie along k. Here and below, fields past the depth become zero. */
VEC_INLINE void stage_line(format f, staging *restrict to, int64_t element, const uint8_t *from, int64_t depth,
                           uint8_t flip) {
    int64_t first = element * f.interleave;
    for (int64_t p = 0; p < depth; p++) set_field(f, to, first + p, widened(f, from, p, flip));
    for (int64_t p = depth; p % f.interleave; p++) set_field(f, to, first + p, 0);
}

/* One element for each of a run of lines, from `depth` values that lie `step` apart. */
VEC_INLINE void stage_step(format f, staging *restrict to, int64_t element, const uint8_t *from, ptrdiff_t step,
                           int64_t lines, int64_t depth, uint8_t flip) {
    for (int64_t l = 0; l < lines; l++) {
        VEC_UNROLL
        for (int p = 0; p < f.interleave; p++)
            set_field(f, to, (element + l) * f.interleave + p, p < depth ? widened(f, from + p * step, l, flip) : 0);
    }
}

VEC_INLINE void pack_block(format f, weft_pack block) {
    _Alignas(64) staging staged;
    const uint8_t *from = block.from;
    int64_t steps = (block.depth + f.interleave - 1) / f.interleave;
    if (block.line_stride != f.value_size) {
        for (int64_t l = 0; l < block.lines; l++)
            stage_line(f, &staged, l * steps, from + l * block.line_stride, block.depth, block.flip);
        block.line_stride = steps * (ptrdiff_t)sizeof(real);
        block.step = sizeof(real);
    } else {
        int64_t p = 0;
        for (; (p + 1) * f.interleave <= block.depth; p++)
            stage_step(f, &staged, p * block.lines, from + p * f.interleave * block.step, block.step, block.lines,
                       f.interleave, block.flip);
        if (p < steps)
            stage_step(f, &staged, p * block.lines, from + p * f.interleave * block.step, block.step, block.lines,
                       block.depth - p * f.interleave, block.flip);
        block.line_stride = sizeof(real);
        block.step = block.lines * (ptrdiff_t)sizeof(real);
    }
    block.from = &staged;
    block.depth = steps;
    VEC_NAME(weft_pack)(&block);
}

/* Blocks are long in the direction in which the source is contiguous. */
VEC_INLINE void pack_narrow(format f, const weft_pack *pack) {
    bool along_k = pack->line_stride != f.value_size;
    int64_t lines = along_k ? pack->width : STAGED / STAGED_STEPS / pack->width * pack->width;
    int64_t depth = (int64_t)f.interleave * (along_k ? STAGED / pack->width / 16 * 16 : STAGED_STEPS);
    for (int64_t l = 0; l < pack->lines; l += lines)
        for (int64_t p = 0; p < pack->depth; p += depth) {
            weft_pack block = *pack;
            block.from = (const char *)pack->from + l * pack->line_stride + p * pack->step;
            block.lines = at_most(lines, pack->lines - l);
            block.depth = at_most(depth, pack->depth - p);
            block.to = (real *)((char *)pack->to + l / pack->width * pack->panel) + p / f.interleave * pack->width;
            pack_block(f, block);
        }
}

/* The number is the kernel's k_interleave. A bf16 alone in its element is an fp32; bytes in pairs are int16. */
void VEC_NAME(weft_pack_bf16x1)(const weft_pack *pack) { pack_narrow((format){2, 1}, pack); }
void VEC_NAME(weft_pack_bf16x2)(const weft_pack *pack) { pack_narrow((format){2, 2}, pack); }
void VEC_NAME(weft_pack_i8x2)(const weft_pack *pack) { pack_narrow((format){1, 2}, pack); }
void VEC_NAME(weft_pack_i8x4)(const weft_pack *pack) { pack_narrow((format){1, 4}, pack); }
