#include "kernels/x86_64/asm.inc"

#define MARK 0x5a5a5a5a5a5a5a00

function call_checking_registers
    save %rbx, %rbp, %r12, %r13, %r14, %r15
    sub $8, %rsp
    .cfi_adjust_cfa_offset 8
    .set INDEX, 0
    .irp register, %rbx, %rbp, %r12, %r13, %r14, %r15
        movabs $MARK + INDEX, \register
        .set INDEX, INDEX + 1
    .endr
    mov %rdi, %rax
    mov %rsi, %rdi
    call *%rax

    xor %eax, %eax
    .set INDEX, 0
    .irp register, %rbx, %rbp, %r12, %r13, %r14, %r15
        movabs $MARK + INDEX, %rcx
        cmp %rcx, \register
        je 1f
        or $1 << INDEX, %eax
1:
        .set INDEX, INDEX + 1
    .endr
    add $8, %rsp
    .cfi_adjust_cfa_offset -8
    restore %r15, %r14, %r13, %r12, %rbp, %rbx
    ret
end_function call_checking_registers
