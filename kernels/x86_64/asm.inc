/* What every x86-64 assembly file needs: symbols, and the notes for CET and a non-executable stack. */
#include <cet.h>

.macro function name
    .text
    .globl \name
    .hidden \name
    .type \name, @function
    .p2align 6
\name:
    .cfi_startproc
    _CET_ENDBR
.endm

.macro end_function name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro save registers:vararg
    .irp register, \registers
        push \register
        .cfi_adjust_cfa_offset 8
        .cfi_rel_offset \register, 0
    .endr
.endm

.macro restore registers:vararg
    .irp register, \registers
        pop \register
        .cfi_adjust_cfa_offset -8
        .cfi_restore \register
    .endr
.endm

.section .note.GNU-stack, "", @progbits
