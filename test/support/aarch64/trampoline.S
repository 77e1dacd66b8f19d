// Bits 8 to 15 of the result stand for d8-d15, and bits 18 to 29 for x18-x29. x18 belongs to the platform.
#include "kernels/aarch64/asm.inc"

#define FRAME 176

.macro LOAD_MARK to, number
    mov \to, #0x5555555555555555
    movk \to, #\number
.endm

.macro CHECK_MARK found, number
    LOAD_MARK x2, \number
    cmp \found, x2
    cset w2, ne
    orr w0, w0, w2, lsl #\number
.endm

FUNCTION call_checking_registers
    OPEN_FRAME FRAME
    SAVE_INTEGER_REGISTERS
    SAVE_PAIR x29, x30, 144
    str x18, [sp, #160]
    .irp number, 8, 9, 10, 11, 12, 13, 14, 15
        LOAD_MARK x2, \number
        fmov d\number, x2
    .endr
    .irp number, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29
        LOAD_MARK x\number, \number
    .endr
    mov x2, x0
    mov x0, x1
    blr x2

    mov w0, #0
    .irp number, 8, 9, 10, 11, 12, 13, 14, 15
        fmov x1, d\number
        CHECK_MARK x1, \number
    .endr
    .irp number, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29
        CHECK_MARK x\number, \number
    .endr
    ldp x29, x30, [sp, #144]
    ldr x18, [sp, #160]
    RESTORE_INTEGER_REGISTERS
    CLOSE_FRAME FRAME
    ret
END_FUNCTION call_checking_registers
