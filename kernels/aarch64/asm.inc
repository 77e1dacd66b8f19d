// What every AArch64 assembly file needs: symbols, landing pads, and the notes that the linker looks for.

#define BTI_CALL hint #34
#define BTI_JUMP hint #36

.macro FUNCTION symbol
    .text
    .balign 16
    .globl \symbol
    .hidden \symbol
    .type \symbol, %function
\symbol:
    .cfi_startproc
    BTI_CALL
.endm

.macro END_FUNCTION symbol
    .cfi_endproc
    .size \symbol, . - \symbol
.endm

// Saves two of the caller's registers at sp + place, and tells the unwinder.
.macro SAVE_PAIR first, second, place
    stp \first, \second, [sp, #\place]
    .cfi_rel_offset \first, \place
    .cfi_rel_offset \second, \place + 8
.endm

// d8-d15 belong to the caller. They take the first 64 bytes of the frame.
.macro OPEN_FRAME bytes
    sub sp, sp, #\bytes
    .cfi_adjust_cfa_offset \bytes
    SAVE_PAIR d8, d9, 0
    SAVE_PAIR d10, d11, 16
    SAVE_PAIR d12, d13, 32
    SAVE_PAIR d14, d15, 48
.endm

.macro CLOSE_FRAME bytes
    ldp d8, d9, [sp]
    ldp d10, d11, [sp, #16]
    ldp d12, d13, [sp, #32]
    ldp d14, d15, [sp, #48]
    add sp, sp, #\bytes
    .cfi_adjust_cfa_offset -\bytes
.endm

// So do x19-x28. They take the next 80 bytes.
.macro SAVE_INTEGER_REGISTERS
    SAVE_PAIR x19, x20, 64
    SAVE_PAIR x21, x22, 80
    SAVE_PAIR x23, x24, 96
    SAVE_PAIR x25, x26, 112
    SAVE_PAIR x27, x28, 128
.endm

.macro RESTORE_INTEGER_REGISTERS
    ldp x19, x20, [sp, #64]
    ldp x21, x22, [sp, #80]
    ldp x23, x24, [sp, #96]
    ldp x25, x26, [sp, #112]
    ldp x27, x28, [sp, #128]
.endm

    .section .note.GNU-stack, "", %progbits

// GNU_PROPERTY_AARCH64_FEATURE_1_AND: BTI, and PAC, which holds because no kernel stores its return address.
    .section .note.gnu.property, "a"
    .balign 8
    .long 4, 16, 5
    .asciz "GNU"
    .long 0xc0000000, 4, 3, 0
