// Instructions of many forms on data that is far away, and on thread-locals.
        .macro  check register, value
        cmp     \register, \value
        b.ne    fail
        .endm

        .text
        .globl  main
        .type   main, %function
main:   stp     x29, x30, [sp, #-16]!
        adrp    x2, optind
        mov     w3, #5
        str     w3, [x2, :lo12:optind]
        adrp    x4, :got:optind
        ldr     x4, [x4, :got_lo12:optind]
        ldr     w4, [x4]
        check   w4, #5

        mov     x0, #10
        mrs     x1, tpidr_el0
        cmp     x0, #10                                 // The flags must survive the first use, which allocates.
        add     x30, x1, :tprel_hi12:second
        b.ne    fail
        ldr     x5, [x30, :tprel_lo12_nc:second]
        check   x5, #22
        check   x0, #10
        movz    x0, :tprel_g1:table
        movk    x0, :tprel_g0_nc:table
        ldr     x5, [x1, x0]
        check   x5, #21
        adrp    x9, :gottprel:table
        ldr     x9, [x9, :gottprel_lo12:table]
        check   x9, x0

        bl      answer
        check   w0, #42
        adr     x0, message
        bl      puts
        ldp     x29, x30, [sp], #16
        cbz     xzr, zero
fail:   udf     #0

        .section .text.more, "ax"
zero:   mov     w0, #0
        ret
        .globl  answer
answer: mov     w0, #42
        ret

        .section .rodata
message: .asciz "all well"

        .section .tdata, "awT"
        .balign 8
table:  .quad   21
second: .quad   22

        .section .note.GNU-stack, "", %progbits
