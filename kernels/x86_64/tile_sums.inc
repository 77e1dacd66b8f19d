/* The sums of one tile, in the registers that tile.inc maps. */

/* ---- One step along k ---- */

.macro broadcast_row base, index, x
    .if \index == 0
        broadcast (\base), \x
    .elseif \index == 1 || \index == 2 || \index == 4
        broadcast (\base, A_ROW, \index), \x
    .elseif \index == 3
        broadcast (\base, A_ROW3), \x
    .elseif \index == 5
        broadcast (\base, A_ROW5), \x
    .else
        broadcast (\base, A_ROW3, 2), \x
    .endif
.endm

.macro accumulate_from x, b, sum
    .if R == 0
        load_vector B, \b
    .endif
    .if V == 0
        .irp index, 0, 1, 2, 3, 4, 5, 6
            .if R == \index
                broadcast_row A, \index, \x
            .elseif R == \index + 7
                broadcast_row A7, \index, \x
            .endif
        .endr
    .endif
    multiply_add \b, \x, \sum
.endm

.macro accumulate_row x, sum
    .if V == 0
        accumulate_from \x, B0, \sum
    .elseif V == 1
        accumulate_from \x, B1, \sum
    .elseif V == 2
        accumulate_from \x, B2, \sum
    .else
        accumulate_from \x, B3, \sum
    .endif
.endm

.macro accumulate sum, half
    .if R & 1
        accumulate_row X1, \sum
    .else
        accumulate_row X0, \sum
    .endif
.endm

.macro step op=accumulate
    for_each_sum \op
    add B_STEP, B
    add A_STEP, A
    .if ROWS > 7
        add A_STEP, A7
    .endif
.endm

/* ---- The loops over taps and k ---- */

.macro start_tap
    mov TAP_A(TAP), A
    mov TAP_B(TAP), B
    add A_PANEL, A
    add B_PANEL, B
    .if ROWS > 7
        lea (A, A_ROW3, 2), A7
        add A_ROW, A7
    .endif
.endm

/* Can be entered at `resume`, with COUNT steps of a tap to go. */
.macro sum_over_taps resume
    mov FIRST_TAP, TAP
1:  start_tap
    mov TILE_K(ARGS), COUNT
\resume:
    sub $UNROLL, COUNT
    jb 3f
    .p2align 4
2:
    .irp turn, 0, 1, 2, 3
        .if (\turn & (AHEAD_EVERY - 1)) == 0
            prefetcht1 (AHEAD)
            add AHEAD_STRIDE, AHEAD
        .endif
        prefetch_b \turn
        step
    .endr
    sub $UNROLL, COUNT
    jae 2b
3:  add $UNROLL, COUNT
    jz 5f
4:  step
    dec COUNT
    jnz 4b
5:  add $TAP_SIZE, TAP
    cmp END_TAP, TAP
    jne 1b
.endm
